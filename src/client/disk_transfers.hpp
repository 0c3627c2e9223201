#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace berth::client {

// Carries an allocation's disk, which is alloc/data and each task's local/, to another allocation.
// Every `done` runs later, on the executor. A Source or Sink does one thing at a time, and destroying
// it drops the `done` of that.
class DiskTransfers {
 public:
  using Done = std::function<void(Status)>;
  using Tasks = std::vector<std::string>;

  class Source {
   public:
    virtual ~Source() = default;
    // The next piece of a tar archive, or "" after the last.
    virtual void next(std::function<void(Result<std::string>)> done) = 0;
  };

  class Sink {
   public:
    virtual ~Sink() = default;
    virtual void write(std::string piece, Done done) = 0;
    // Succeeds only if the archive was whole and is now durable.
    virtual void finish(Done done) = 0;
  };

  virtual ~DiskTransfers() = default;

  // Follows no link, and leaves out whatever is mounted inside.
  virtual std::unique_ptr<Source> pack(const std::string& alloc_id, const Tasks& tasks) = 0;

  // Into the allocation's holding area, which is emptied first and which no task uses.
  virtual std::unique_ptr<Sink> unpack(const std::string& alloc_id) = 0;

  // Moves a disk into the empty directories of `to`, durably: that of `from`, or what was unpacked if
  // the two are the same. After a crash, a repeat moves the rest.
  virtual void move(const std::string& from, const std::string& to, const Tasks& tasks, Done done) = 0;

  // Deletes the holding area.
  virtual void discard(const std::string& alloc_id, Done done) = 0;
};

// What a node can say of an allocation's disk.
struct DiskStanding {
  enum class Kind {
    absent,
    in_use,      // Its content may still change.
    never_used,  // It ended before it took over its predecessor's disk, so that one has the data.
    ready,
  };

  Kind kind = Kind::absent;
  std::string predecessor;
};

}  // namespace berth::client
