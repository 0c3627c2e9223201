#include "host/volume_store.hpp"

#include <filesystem>
#include <utility>

#include "base/log.hpp"
#include "base/random.hpp"
#include "host/record_files.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {
namespace {

constexpr int record_format = 1;
constexpr Duration retry_interval = 10s;

struct Record {
  int format = record_format;
  HostVolume volume;
};
BOOST_DESCRIBE_STRUCT(Record, (), (format, volume))

// An ID names a file and a directory.
Status check_id(const std::string& id) {
  if (!id.empty() && id.find_first_not_of("0123456789abcdef-") == std::string::npos) return {};
  return invalid("{} is not a volume's ID", quote(id));
}

}  // namespace

VolumeStore::VolumeStore(std::string records_dir, VolumePlugins& plugins, Executor& executor, Watcher watcher)
    : records_dir_(std::move(records_dir)),
      plugins_(plugins),
      executor_(executor),
      watcher_(std::move(watcher)),
      turns_(executor) {}

Status VolumeStore::load() {
  // Parameters may hold secrets.
  std::error_code error;
  std::filesystem::create_directories(records_dir_, error);
  if (!error) std::filesystem::permissions(records_dir_, std::filesystem::perms::owner_all, error);
  if (error) return failure("cannot make {}: {}", quote(records_dir_), errno_text(error.value()));

  for (const std::string& name : names_in(records_dir_)) {
    if (!name.ends_with(".json")) continue;
    const std::string id = std::filesystem::path(name).stem();
    const Result<std::string> text = read_record(record_path(id));
    const Result<Record> record = text ? from_json<Record>(*text) : text.error();
    if (record && record->format > record_format) {
      return failure("{} was written by a newer version of Berth", quote(record_path(id)));
    }
    if (record && record->volume.id == id) volumes_[id] = record->volume;
    restore(id);
  }
  return {};
}

void VolumeStore::provide(HostVolume volume, std::function<void(Result<HostVolume>)> done) {
  const std::string id = volume.id;
  turns_.take(id, [this, volume = std::move(volume), done = std::move(done)](const Turns::Turn& turn) {
    if (const Status valid = check_id(volume.id); !valid) return done(valid.error());
    const auto known = volumes_.find(volume.id);
    // Only the answer was lost. Were a second attempt to fail, the server would forget a volume that exists.
    if (known != volumes_.end() && volume.state == HostVolumeState::pending) return done(known->second);
    create(volume, [turn, done](Result<HostVolume> made) { done(std::move(made)); });
  });
}

void VolumeStore::create(const HostVolume& volume, const Made& done) {
  const auto undo_if_new = [this, done](const HostVolume& partial, const Error& why) {
    if (partial.state != HostVolumeState::pending) return done(why);
    plugins_.remove(partial, [done, why](const Status& /*removed*/) { done(why); });
  };
  plugins_.create(volume, lifetime_.guard([=, this](const Result<HostVolume>& made) {
    // A plugin that reports a failure has cleaned up after itself.
    if (!made)
      return made.error().kind == ErrorKind::unavailable ? undo_if_new(volume, made.error()) : done(made);
    save(*made,
         [=](const Result<HostVolume>& saved) { saved ? done(saved) : undo_if_new(*made, saved.error()); });
  }));
}

void VolumeStore::save(const HostVolume& volume, const Made& done) {
  const auto write = [path = record_path(volume.id),
                      json = to_json(Record{.volume = volume}, JsonStyle::stored)] {
    return write_record(path, json, Survives::power_cut);
  };
  compute(executor_, write, lifetime_.guard([this, volume, done](const Status& written) {
    if (!written) return done(written.error());
    volumes_[volume.id] = volume;
    set_problem(volume.id, "");
    done(volume);
  }));
}

void VolumeStore::remove(HostVolume volume, bool force, std::function<void(Status)> done) {
  const std::string id = volume.id;
  turns_.take(id, [=, this, volume = std::move(volume), done = std::move(done)](const Turns::Turn& turn) {
    if (const Status valid = check_id(id); !valid) return done(valid);
    const auto known = volumes_.find(id);
    plugins_.remove(known != volumes_.end() ? known->second : volume,
                    lifetime_.guard([=, this](const Status& removed) {
                      if (!removed && !force) return done(removed);
                      if (!removed)
                        log::warn("host volume {} is left as it is: {}", id, removed.error().message);
                      forget(id, [turn, done](const Status& status) { done(status); });
                    }));
  });
}

void VolumeStore::forget(const std::string& id, const std::function<void(Status)>& done) {
  const auto erase = [path = record_path(id)] { return remove_record(path); };
  compute(executor_, erase, lifetime_.guard([this, id, done](const Status& erased) {
    if (erased) {
      volumes_.erase(id);
      set_problem(id, "");
    }
    done(erased);
  }));
}

void VolumeStore::locate(const std::string& id, std::function<void(Result<std::string>)> done) {
  turns_.take(id, [this, id, done = std::move(done)](const Turns::Turn& /*turn*/) {
    if (const auto problem = broken_.find(id); problem != broken_.end()) {
      return done(failure("host volume {} cannot be restored: {}", short_id(id), problem->second));
    }
    const auto known = volumes_.find(id);
    if (known == volumes_.end()) return done(invalid("this node has no host volume {}", short_id(id)));
    done(known->second.host_path);
  });
}

void VolumeStore::restore(const std::string& id) {
  turns_.take(id, [this, id, is_retry = broken_.contains(id)](const Turns::Turn& turn) {
    if (is_retry && !broken_.contains(id)) return;
    const auto known = volumes_.find(id);
    if (known == volumes_.end())
      return set_problem(id, "its record is damaged; apply its specification again");
    const auto concluded = [this, id, turn](const Result<HostVolume>& volume) {
      set_problem(id, volume ? "" : volume.error().message);
      if (!volume) retries_[id] = executor_.after(retry_interval, [this, id] { restore(id); });
    };
    plugins_.restore(known->second, lifetime_.guard([this, id, concluded](const Result<HostVolume>& volume) {
      volume && *volume != volumes_.at(id) ? save(*volume, concluded) : concluded(volume);
    }));
  });
}

void VolumeStore::set_problem(const std::string& id, const std::string& problem) {
  if (problem.empty()) {
    retries_.erase(id);
    if (broken_.erase(id) == 0) return;
  } else {
    if (std::exchange(broken_[id], problem) == problem) return;
    log::error("host volume {} cannot be restored: {}", id, problem);
  }
  watcher_(broken_);
}

}  // namespace berth::host
