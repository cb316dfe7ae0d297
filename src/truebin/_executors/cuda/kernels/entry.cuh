// The entry point, for the `Kernel` and the `argument_words` that variants.py puts before it.

static_assert(sizeof(Kernel) == 8 * argument_words, "the host packs other arguments than these");

extern "C" __global__ void __launch_bounds__(block_threads, 2) truebin(const Kernel kernel) {
  kernel.run();
}
