// The limit: a loop that only reads the array, on several threads.
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

extern "C" std::uint64_t read_all(const std::uint64_t* words, std::size_t count,
                                  std::size_t threads) {
  std::vector<std::uint64_t> sums(threads);
  const auto read_part = [&](std::size_t part) {
    std::uint64_t sum = 0;
    for (std::size_t i = count * part / threads, end = count * (part + 1) / threads; i < end; ++i)
      sum ^= words[i];
    sums[part] = sum;
  };
  std::vector<std::thread> others;
  for (std::size_t part = 1; part < threads; ++part) others.emplace_back(read_part, part);
  read_part(0);
  for (std::thread& other : others) other.join();
  std::uint64_t total = 0;
  for (const std::uint64_t sum : sums) total ^= sum;
  return total;
}
