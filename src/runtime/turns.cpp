#include "runtime/turns.hpp"

#include <utility>

namespace berth {

void Turns::take(const std::string& subject, std::function<void(Turn)> work, size_t most) {
  lines_[subject].waiting.push_back({std::move(work), most});
  admit(subject);
}

void Turns::admit(const std::string& subject) {
  Line& line = lines_.at(subject);
  while (!line.waiting.empty() && line.active < line.waiting.front().most) {
    ++line.active;
    executor_.post(lifetime_.guard([this, subject, work = std::move(line.waiting.front().work)] {
      work(std::make_shared<Subscription>(lifetime_.guard([this, subject] {
        --lines_.at(subject).active;
        admit(subject);
      })));
    }));
    line.waiting.pop_front();
  }
  if (line.active == 0) lines_.erase(subject);
}

}  // namespace berth
