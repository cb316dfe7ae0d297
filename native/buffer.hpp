// An uninitialised array that is aligned to a cache line and keeps its capacity when reused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#if defined(__linux__)
#include <sys/mman.h>
#endif
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace truebin {

inline constexpr std::size_t cache_line = 64;
inline constexpr std::size_t huge_page = std::size_t{1} << 21;

// Asks the operating system for huge pages. Without them, counting into a large table spends longer
// on page faults and address translation than on counting.
inline void prefer_huge_pages([[maybe_unused]] std::byte* data,
                              [[maybe_unused]] std::size_t bytes) {
#if defined(MADV_HUGEPAGE)
  const std::size_t skip = huge_page - reinterpret_cast<std::uintptr_t>(data) % huge_page;
  madvise(data + skip, (bytes - skip) / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }

  // Sets the size, without preserving the contents.
  void resize(std::size_t size) {
    if (size > capacity_) {
      // A spare cache line at either end keeps two threads' buffers from sharing a line.
      const std::size_t bytes = size * sizeof(T) + 2 * cache_line;
      storage_.reset(new std::byte[bytes]);
      if (bytes >= huge_page) prefer_huge_pages(storage_.get(), bytes);
      const auto address = reinterpret_cast<std::uintptr_t>(storage_.get());
      data_ = reinterpret_cast<T*>(storage_.get() + (cache_line - address % cache_line));
      capacity_ = size;
    }
    size_ = size;
#if defined(__SANITIZE_ADDRESS__)
    // Poison the spare lines and the unused capacity, which would otherwise hide an overrun.
    if (storage_) ASAN_POISON_MEMORY_REGION(storage_.get(), capacity_ * sizeof(T) + 2 * cache_line);
    ASAN_UNPOISON_MEMORY_REGION(data_, size * sizeof(T));
#endif
  }

  std::size_t size() const { return size_; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }

 private:
  std::unique_ptr<std::byte[]> storage_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace truebin
