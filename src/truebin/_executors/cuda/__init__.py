"""The executor for NVIDIA GPUs, with its kernels. It works on the arrays' own device and stream."""
