#include "chronicle.hpp"

namespace berth::sim {

void Chronicle::count(std::string_view path, uint64_t times) {
  if (times > 0) tally[std::string(path)] += times;
}

void Chronicle::write(std::string_view who, std::string_view what) const {
  const std::chrono::duration<double> time = timeline_.elapsed();
  reader(fmt::format("{:9.3f} {:<8} {}", time.count(), who, what));
}

}  // namespace berth::sim
