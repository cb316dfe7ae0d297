// Shares out the slices of strided arrays among threads, and loads each thread's values.

constexpr int block_threads = 512;
constexpr int widest_load = 16;
constexpr int widest_batch = 4;  // More values at a time would not fit a thread's registers.

// The bits that one load has read: a single value, or several neighbours in a wide load.
struct Words {
  u32 words[widest_load / 4];

  template <int bytes>
  void load(const char* from) {
    if constexpr (bytes == 16) {
      const uint4 loaded = __ldg(reinterpret_cast<const uint4*>(from));
      words[0] = loaded.x, words[1] = loaded.y, words[2] = loaded.z, words[3] = loaded.w;
    } else if constexpr (bytes == 8) {
      const uint2 loaded = __ldg(reinterpret_cast<const uint2*>(from));
      words[0] = loaded.x, words[1] = loaded.y;
    } else if constexpr (bytes == 4) {
      words[0] = __ldg(reinterpret_cast<const u32*>(from));
    } else if constexpr (bytes == 2) {
      words[0] = __ldg(reinterpret_cast<const u16*>(from));
    } else {
      words[0] = __ldg(reinterpret_cast<const u8*>(from));
    }
  }

  template <int count>
  void drop_first() {
#pragma unroll
    for (int i = 0; i + count < widest_load / 4; ++i) words[i] = words[i + count];
  }

  template <class Number>
  typename Number::Value get(int i) const {
    if constexpr (Number::size == 8) {
      return Number::decode(u64{words[2 * i + 1]} << 32 | words[2 * i]);
    } else {
      return Number::decode(words[i * Number::size / 4] >> (i * Number::size % 4 * 8));
    }
  }
};

// A batch holds `count` neighbouring elements of every operand.
template <int count_, int operands>
struct Batch {
  static constexpr int count = count_;
  char* addresses[operands];
  Words loaded[operands];
};

template <int axes, int operands>
struct Axes {
  u64 lengths[axes];
  i64 strides[operands][axes];  // In bytes.

  // Moves from the first element to the one with this index in row-major order.
  void advance(char* (&addresses)[operands], u64 index) const {
#pragma unroll
    for (int axis = axes - 1; axis >= 0; --axis) {
      const u64 outer = axis == 0 ? 0 : index / lengths[axis];
      const auto steps = static_cast<i64>(index - outer * lengths[axis]);
#pragma unroll
      for (int k = 0; k < operands; ++k) addresses[k] += steps * strides[k][axis];
      index = outer;
    }
  }
};

// How `slices` slices of `length` values each are shared out. schedule.py chooses the numbers.
//
// The slices form `groups` groups of `members` slices. The values of a group are split into `parts`
// parts, and one part of one group is a task. A block works on one task at a time, with `lanes`
// threads for each slice. The values of a slice are dealt out in turn to the lanes of all parts.
struct Schedule {
  u64 slices, length, groups, parts, members, lanes;
  // Whether neighbours in memory, and so neighbouring threads, belong to different slices.
  u64 side_by_side;
  // Whether, in every operand, a slice is one contiguous row, or consists of rows that whole,
  // aligned wide loads cover.
  u64 contiguous;
};

// A thread's share of a task.
struct Assignment {
  u64 first_slice;
  u32 part, member, lane;
  bool is_active;

  u64 slice() const { return first_slice + member; }
};

template <int kept_axes, int reduced_axes, int... sizes>
struct Layout {
  static constexpr int operands = sizeof...(sizes);
  static constexpr bool is_light =
      operands == 1 && reduced_axes == 1 && ((sizes <= 4) && ...);  // See entry.cuh.

  Schedule schedule;
  char* origins[operands];
  Axes<kept_axes, operands> kept;
  Axes<reduced_axes, operands> reduced;

  // Calls `work` with this thread's assignment in each task of its block. Threads without a share
  // are called too, so `work` may contain barriers.
  template <class Work>
  void for_each_task(Work work) const {
    const auto members = static_cast<u32>(schedule.members);
    const auto lanes = static_cast<u32>(schedule.lanes);
    Assignment own;
    own.member = schedule.side_by_side ? threadIdx.x % members : threadIdx.x / lanes;
    own.lane = schedule.side_by_side ? threadIdx.x / members : threadIdx.x % lanes;
    const auto groups = static_cast<u32>(schedule.groups);
    for (u32 task = blockIdx.x; task < groups * static_cast<u32>(schedule.parts);
         task += gridDim.x) {
      own.first_slice = u64{task % groups} * members;
      own.part = task / groups;
      own.is_active = threadIdx.x < members * lanes && own.slice() < schedule.slices;
      work(own);
    }
  }

  // Calls `visit` with each batch of an active assignment. Only the first `inputs` operands are
  // loaded; for any others a batch has only the addresses.
  template <int inputs = operands, class Visit>
  void sweep(const Assignment& own, Visit visit) const {
    char* start[operands];
#pragma unroll
    for (int k = 0; k < operands; ++k) start[k] = origins[k];
    kept.advance(start, own.slice());

    // Wide loads cover the middle, and single ones what is left at either end.
    constexpr int width = widest_load / largest_size();
    const u64 length = schedule.length;
    const u64 head = aligned_from<width>(start), wide = (length - head) / width;
    const u32 lane = own.part * static_cast<u32>(schedule.lanes) + own.lane;
    const auto lanes = static_cast<u32>(schedule.parts * schedule.lanes);
    const auto share_of = [&](u64 batches) {
      return static_cast<u32>(lane < batches ? (batches - 1 - lane) / lanes + 1 : 0);
    };

    const auto find = [&](char*(&next)[operands], u64 element) {
#pragma unroll
      for (int k = 0; k < operands; ++k) next[k] = start[k];
      reduced.advance(next, element);
    };

    u64 single = lane;
    visit_all<1, inputs>(share_of(length - wide * width), visit, [&](char*(&next)[operands]) {
      find(next, single < head ? single : single + wide * width);
      single += lanes;
    });
    if constexpr (reduced_axes == 1) {
      int k = 0;
      ((start[k++] += (head + u64{lane} * width) * sizes), ...);
      visit_all<width, inputs>(share_of(wide), visit, [&](char*(&next)[operands]) {
        int k = 0;
        ((next[k] = start[k], start[k] += u64{lanes} * (width * sizes), ++k), ...);
      });
    } else {
      u64 batch = lane;
      visit_all<width, inputs>(share_of(wide), visit, [&](char*(&next)[operands]) {
        find(next, batch * width);
        batch += lanes;
      });
    }
  }

 private:
  static constexpr int largest_size() {
    int largest = 1;
    ((largest = sizes > largest ? sizes : largest), ...);
    return largest;
  }

  // Returns the index of the first element at which every operand allows a wide load, or the
  // slice's length if there is none.
  template <int width>
  u64 aligned_from(char* const (&start)[operands]) const {
    int k = 0;
    const u64 heads[] = {(0 - reinterpret_cast<u64>(start[k++]) / sizes) % width...};
    bool found = schedule.contiguous && heads[0] < (reduced_axes == 1 ? schedule.length : 1);
#pragma unroll
    for (k = 1; k < operands; ++k) found = found && heads[k] == heads[0];
    return found ? heads[0] : schedule.length;
  }

  template <int width, int inputs, class Visit, class FindNext>
  static void visit_all(u32 batches, Visit& visit, FindNext find_next) {
    using Loaded = Batch<(width < widest_batch ? width : widest_batch), operands>;
    const auto load = [&](Loaded& batch) {
      find_next(batch.addresses);
      int k = 0;
      (((k < inputs ? batch.loaded[k].template load<width * sizes>(batch.addresses[k]) : void()),
        ++k),
       ...);
    };
    // Memory is only kept busy with several loads in flight before the first is used. The branches
    // also keep the compiler from moving each load down to its use.
    constexpr int depth = inputs <= 2 ? 4 : inputs <= 3 ? 2 : 1;
#pragma unroll 1
    for (u32 done = 0; done < batches; done += depth) {
      Loaded in_flight[depth];
#pragma unroll
      for (int i = 0; i < depth; ++i) {
        if (done + i < batches) load(in_flight[i]);
      }
#pragma unroll
      for (int i = 0; i < depth; ++i) {
        if (done + i < batches) visit_in_pieces<width / Loaded::count>(in_flight[i], visit);
      }
    }
  }

  // Visits one wide load as several batches. The loop is not unrolled, since the compiler would
  // then work on all of them at once, which takes too many registers.
  template <int pieces, class Loaded, class Visit>
  static void visit_in_pieces(Loaded& batch, Visit& visit) {
#pragma unroll 1
    for (int piece = 0; piece < pieces; ++piece) {
      visit(batch);
      int k = 0;
      ((batch.loaded[k].template drop_first<sizes * widest_batch / 4>(),
        batch.addresses[k++] += sizes * widest_batch),
       ...);
    }
  }
};

// Reads the operand with this index.
template <int index, class Number>
struct Operand {
  using Value = typename Number::Value;

  template <class Batch>
  static Value at(const Batch& batch, int i) {
    return batch.loaded[index].template get<Number>(i);
  }
};

// Stands in for a mask or a factor that a call does not have.
struct Absent {
  using Value = u8;

  template <class Batch>
  static Value at(const Batch&, int) {
    return 1;
  }
};

// Reads a factor, scaled down so far that no sum of products of two such factors overflows.
template <class Factor>
struct Scaled {
  using Value = double;

  template <class Batch>
  static Value at(const Batch& batch, int i) {
    return static_cast<double>(Factor::at(batch, i)) * 0x1p-544;
  }
};

// The block's dynamic shared memory, whose size the launch sets.
extern __shared__ u64 shared_memory[];
