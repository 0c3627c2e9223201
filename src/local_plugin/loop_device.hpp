#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "base/result.hpp"
#include "local_plugin/shelf.hpp"
#include "runtime/descriptor.hpp"

namespace berth::local_plugin {

inline constexpr const char* loop_control = "/dev/loop-control";

// An open loop device. Nothing about one is stored: the kernel is asked each time. All of this blocks.
class LoopDevice {
 public:
  enum class Use : uint8_t {
    file_system,  // The kernel detaches it once it is neither open nor mounted.
    block,        // These two stay until detach().
    read_only_block,
  };

  // The one that the disk's image is attached to.
  static Result<std::optional<LoopDevice>> find(const Disk& disk);
  // That one or a new one, never a second. It is a conflict if the disk is busy in another use.
  static Result<LoopDevice> obtain(const Disk& disk, Use use);

  const std::string& name() const { return name_; }
  std::string path() const { return "/dev/" + name_; }
  dev_t number() const { return number_; }
  Use use() const { return use_; }

  // Where its file system, or its device file, is mounted in the agent's namespace.
  Result<std::vector<std::string>> mount_points() const;

  // Makes it as large as its image now is.
  Status refresh_size() const;
  // Takes effect when it is last closed.
  Status detach() const;

 private:
  LoopDevice(std::string name, Descriptor file, Use use);
  static Result<LoopDevice> attach(const Disk& disk, Use use);

  std::string name_;
  Descriptor file_;
  Use use_;
  dev_t number_ = 0;
  dev_t home_ = 0;  // The file system that holds its device file.
};

// Whether this is a loop device with that disk's image, be it deleted, or with none.
bool is_loop_of(dev_t device, const std::string& key);

}  // namespace berth::local_plugin
