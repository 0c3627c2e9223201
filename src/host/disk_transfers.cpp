#include "host/disk_transfers.hpp"

#include <cerrno>
#include <cstdio>
#include <optional>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "host/disk_packer.hpp"
#include "host/disk_unpacker.hpp"
#include "host/remove_tree.hpp"

namespace berth::host {
namespace {

using client::DiskTransfers;
using drivers::os_error;

// Inside the allocation's directory, and so deleted with it. No task can be named after that ID.
struct HoldingArea {
  HoldingArea(std::string alloc_root, const std::string& alloc_id)
      : root(std::move(alloc_root)), name(".incoming-" + alloc_id) {}

  std::string path() const { return root + "/" + name; }

  Result<shim::Descriptor> open_empty() const {
    if (const Status removed = remove_tree(root, name); !removed) return removed.error();
    if (mkdir(root.c_str(), 0755) != 0 && errno != EEXIST) return os_error("create", root);
    if (mkdir(path().c_str(), 0700) != 0) return os_error("create", path());
    shim::Descriptor directory = shim::open_directory(path());
    if (!directory) return os_error("open", path());
    return directory;
  }

  std::string root;
  std::string name;
};

// Whatever is not a directory of the allocation's own is no part of its disk.
bool is_absent(int error) {
  return error == ENOENT || error == ENOTDIR || error == ELOOP;
}

Status move_part(const shim::Descriptor& from_root, const shim::Descriptor& to_root, const DiskPart& part) {
  const std::string path = part.parent + "/" + part.name;
  const shim::Descriptor from = shim::open_subdirectory(from_root, part.parent);
  if (!from) return is_absent(errno) ? Status() : os_error("open", part.parent);
  const shim::Descriptor pinned(
      openat(from.get(), part.name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!pinned) return is_absent(errno) ? Status() : os_error("open", path);
  if (mount_of(pinned) != mount_of(from_root)) return {};

  const shim::Descriptor to = shim::open_subdirectory(to_root, part.parent);
  if (!to || renameat(from.get(), part.name.c_str(), to.get(), part.name.c_str()) != 0) {
    return os_error("move", path);
  }
  if (fsync(to.get()) != 0 || fsync(from.get()) != 0) return os_error("sync", path);
  return {};
}

// One part that cannot be moved does not keep the others back.
Status move_disk(const std::string& from, const std::string& to, const std::vector<DiskPart>& parts) {
  const shim::Descriptor from_root = shim::open_directory(from);
  if (!from_root) return errno == ENOENT ? Status() : os_error("open", from);
  const shim::Descriptor to_root = shim::open_directory(to);
  if (!to_root) return os_error("open", to);
  Status status;
  for (const DiskPart& part : parts) {
    Status moved = move_part(from_root, to_root, part);
    if (status) status = std::move(moved);
  }
  return status;
}

class PackedDisk final : public DiskTransfers::Source {
 public:
  PackedDisk(Executor& executor, std::shared_ptr<DiskPacker> packer)
      : executor_(executor), packer_(std::move(packer)) {}

  void next(std::function<void(Result<std::string>)> done) override {
    compute(executor_, [packer = packer_] { return packer->next(); }, lifetime_.guard(std::move(done)));
  }

 private:
  Executor& executor_;
  std::shared_ptr<DiskPacker> packer_;
  Lifetime lifetime_;
};

class UnpackedDisk final : public DiskTransfers::Sink {
 public:
  UnpackedDisk(Executor& executor, HoldingArea area)
      : executor_(executor), state_(std::make_shared<State>(std::move(area))) {}

  void write(std::string piece, DiskTransfers::Done done) override {
    run([piece = std::move(piece)](DiskUnpacker& unpacker) { return unpacker.write(piece); },
        std::move(done));
  }

  void finish(DiskTransfers::Done done) override { run(&DiskUnpacker::finish, std::move(done)); }

 private:
  struct State {
    HoldingArea area;
    std::optional<DiskUnpacker> unpacker;  // Nothing is touched before the first byte.
  };

  void run(std::function<Status(DiskUnpacker&)> step, DiskTransfers::Done done) {
    auto work = [state = state_, step = std::move(step)]() -> Status {
      if (!state->unpacker) {
        Result<shim::Descriptor> directory = state->area.open_empty();
        if (!directory) return directory.error();
        state->unpacker.emplace(*std::move(directory));
      }
      return step(*state->unpacker);
    };
    compute(executor_, std::move(work), lifetime_.guard(std::move(done)));
  }

  Executor& executor_;
  std::shared_ptr<State> state_;
  Lifetime lifetime_;
};

class LocalTransfers final : public DiskTransfers {
 public:
  LocalTransfers(const client::Directories& directories, Executor& executor)
      : directories_(directories), executor_(executor) {}

  std::unique_ptr<Source> pack(const std::string& alloc_id, const Tasks& tasks) override {
    return std::make_unique<PackedDisk>(
        executor_, std::make_shared<DiskPacker>(directories_.root_of(alloc_id), disk_parts(tasks)));
  }

  std::unique_ptr<Sink> unpack(const std::string& alloc_id) override {
    return std::make_unique<UnpackedDisk>(executor_, area_of(alloc_id));
  }

  void move(const std::string& from, const std::string& to, const Tasks& tasks, Done done) override {
    const auto work = [source = from == to ? area_of(to).path() : directories_.root_of(from),
                       target = directories_.root_of(to),
                       parts = disk_parts(tasks)] { return move_disk(source, target, parts); };
    compute(executor_, work, std::move(done));
  }

  void discard(const std::string& alloc_id, Done done) override {
    compute(
        executor_, [area = area_of(alloc_id)] { return remove_tree(area.root, area.name); }, std::move(done));
  }

 private:
  HoldingArea area_of(const std::string& alloc_id) const {
    return {directories_.root_of(alloc_id), alloc_id};
  }

  const client::Directories& directories_;
  Executor& executor_;
};

}  // namespace

std::unique_ptr<DiskTransfers> make_disk_transfers(const client::Directories& directories,
                                                   Executor& executor) {
  return std::make_unique<LocalTransfers>(directories, executor);
}

}  // namespace berth::host
