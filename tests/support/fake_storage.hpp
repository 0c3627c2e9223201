#pragma once

#include <map>
#include <optional>
#include <string>

#include "runtime/executor.hpp"
#include "runtime/storage.hpp"

namespace berth::testing {

// What survives a crash: table -> key -> value.
using FakeDisk = std::map<std::string, std::map<std::string, std::string>, std::less<>>;

// Destroying it is a crash: a commit that has not finished never reaches the disk.
class FakeStorage final : public Storage {
 public:
  FakeStorage(Executor& executor, FakeDisk& disk) : executor_(executor), disk_(disk) {}

  Status load(std::string_view table, const Visitor& visit) override;
  void commit(std::vector<StorageWrite> writes, std::function<void(Status)> done) override;
  void scrub(std::function<void(Status)> done) override;

  Duration latency{};
  std::optional<Duration> answer_latency;  // From the write to `done`, so that a crash can fall between.
  std::optional<Error> fault;              // While set, every commit fails with it.
  int commits = 0;
  int scrubs = 0;

 private:
  Executor& executor_;
  FakeDisk& disk_;
  bool busy_ = false;
  Subscription finish_;
  Subscription finish_scrub_;
};

}  // namespace berth::testing
