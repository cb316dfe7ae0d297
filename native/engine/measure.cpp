// Divides the search for minima and maxima among threads.
#include "engine/measure.hpp"

#include <memory>
#include <vector>

#include "engine/measurer.hpp"
#include "engine/strategy.hpp"

namespace truebin {

using std::size_t;

Type widest_of_kind(Type type) {
  return is_float(type) ? Type::float64 : type == Type::uint64 ? type : Type::int64;
}

void measure(const Input& input, const Measurement& wanted, const Isa& isa, Team& team) {
  constexpr size_t bytes_per_slice = sizeof(Measurer::Found);
  const Layout layout(input, max_group_width(bytes_per_slice));
  const Schedule schedule = choose_schedule(layout, 0, bytes_per_slice, team.threads(), isa.tuning);

  if (!schedule.split_slices) {
    Chunks chunks(team, layout.groups(), schedule.chunk, schedule.parts);
    return team.run(schedule.parts, [&](size_t part) {
      Measurer measurer(input, wanted, layout, isa.kernels);
      chunks.for_each(part, [&](size_t first, size_t last) {
        for (size_t index = first; index < last; ++index) {
          const Group group = layout.group(index);
          Chunks(team, layout.length(), values_between_polls, 1)
              .for_each(0, [&](size_t begin, size_t end) { measurer.add(group, begin, end); });
          measurer.finish(group);
        }
      });
    });
  }

  std::vector<std::unique_ptr<Measurer>> measurers(schedule.parts);
  for (auto& measurer : measurers)
    measurer = std::make_unique<Measurer>(input, wanted, layout, isa.kernels);
  for (size_t index = 0; index < layout.groups() && !team.cancelled(); ++index) {
    const Group group = layout.group(index);
    Chunks chunks(team, layout.length(), schedule.chunk, schedule.parts);
    team.run(schedule.parts, [&](size_t part) {
      chunks.for_each(part,
                      [&](size_t begin, size_t end) { measurers[part]->add(group, begin, end); });
    });
    for (size_t part = 1; part < schedule.parts; ++part) measurers[0]->take_from(*measurers[part]);
    measurers[0]->finish(group);
  }
}

}  // namespace truebin
