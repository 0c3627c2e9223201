#include "support/fake_storage.hpp"

namespace berth::testing {

Status FakeStorage::load(std::string_view table, const Visitor& visit) {
  for (const auto& [key, value] : disk_[std::string(table)]) {
    if (Status visited = visit(key, value); !visited) return visited;
  }
  return {};
}

void FakeStorage::commit(std::vector<StorageWrite> writes, std::function<void(Status)> done) {
  BERTH_ASSERT(!busy_);
  busy_ = true;
  finish_ = executor_.after(latency, [this, writes = std::move(writes), done = std::move(done)] {
    busy_ = !fault && answer_latency;
    if (fault) return done(*fault);
    for (const StorageWrite& write : writes) {
      if (write.value) {
        disk_[write.table][write.key] = write.value();
      } else {
        disk_[write.table].erase(write.key);
      }
    }
    ++commits;
    if (!answer_latency) return done({});
    finish_ = executor_.after(*answer_latency, [this, done] {
      busy_ = false;
      done({});
    });
  });
}

void FakeStorage::scrub(std::function<void(Status)> done) {
  finish_scrub_ = executor_.after(latency, [this, done = std::move(done)] {
    if (fault) return done(*fault);
    ++scrubs;
    done({});
  });
}

}  // namespace berth::testing
