#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/disk_transfers.hpp"
#include "client/surroundings.hpp"

namespace berth::client {

// One attempt to copy the disk of `source`, on another node, into the holding area of `alloc_id`.
class DiskFetch {
 public:
  struct Outcome {
    enum class Kind {
      received,
      not_yet,      // The source has not stopped.
      never_used,   // `text` names its predecessor, if it has one.
      gone,         // Deleted, or forgotten by the server.
      unreachable,  // Nothing is known of it.
      failed,       // `text` says why.
    };

    Kind kind;
    std::string text;
  };

  // `began` runs at the first byte. `ended` runs once, later, when nothing is being written any more; the
  // object may be destroyed from inside it.
  DiskFetch(const Surroundings& surroundings, const std::string& source, const std::string& alloc_id,
            std::function<void()> began, std::function<void(Outcome)> ended);

  // Brings the end forward.
  void cancel();

 private:
  void on_piece(std::string piece, std::function<void()> more);
  void on_answer(Result<Response> answer);
  void conclude(Outcome outcome);

  Executor& executor_;
  std::unique_ptr<DiskTransfers::Sink> sink_;
  std::function<void()> began_;
  std::function<void(Outcome)> ended_;
  bool writing_ = false;
  std::optional<Outcome> outcome_;
  Subscription step_;
};

}  // namespace berth::client
