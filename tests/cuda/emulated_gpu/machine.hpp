// The emulated hardware, as the emulated driver sees it.
#pragma once

#include <cstddef>

constexpr std::size_t most_shared_bytes = 227 * 1024;

// Returns what went wrong, or null.
const char* run_grid(void (*kernel)(const void*), const void* argument, unsigned blocks,
                     unsigned threads, std::size_t shared_bytes);

bool is_device_memory(const char* begin, std::size_t size);
