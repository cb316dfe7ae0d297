// The entry point of every kernel. variants.py defines `Kernel` and `argument_words` before it.

static_assert(sizeof(Kernel) == 8 * argument_words, "the host packs other arguments than these");

// Two blocks on a multiprocessor leave each thread 64 registers. A kernel that needs no more is
// called light. Any other kernel would spill registers to memory, and so asks for one block.
extern "C" __global__ void __launch_bounds__(block_threads, Kernel::is_light ? 2 : 1)
    truebin(const Kernel kernel) {
  kernel.run();
}
