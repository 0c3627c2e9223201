#include "docker/image_cleaner.hpp"

#include <algorithm>
#include <utility>

#include "base/json.hpp"
#include "base/log.hpp"
#include "docker/host_files.hpp"

namespace berth::docker {

BOOST_DESCRIBE_STRUCT(LedgerEntry, (), (reference, id, former_id))

namespace {

constexpr int ledger_version = 1;
constexpr Duration shortest_retry = 5s;

struct LedgerFile {
  int version = 0;
  std::vector<LedgerEntry> images;
};
BOOST_DESCRIBE_STRUCT(LedgerFile, (), (version, images))

// A ledger that cannot be read only leaves images behind, which is no reason to run no containers.
Result<std::vector<LedgerEntry>> read_ledger(const std::string& path) {
  const Result<std::string> text = read_small_file(path);
  const Result<LedgerFile> file = text ? from_json<LedgerFile>(*text) : text.error();
  if (file && file->version > ledger_version) {
    return invalid("{} has format {}, and this Berth reads up to {}", quote(path), file->version,
                   ledger_version);
  }
  if (file) return file->images;
  if (file.error().kind != ErrorKind::not_found) {
    log::warn("the images listed in {} will not be cleaned up: {}", quote(path), file.error().message);
  }
  return std::vector<LedgerEntry>();
}

// Podman writes an ID with or without "sha256:".
bool same_image(std::string_view left, std::string_view right) {
  return !left.empty() && left.substr(left.find(':') + 1) == right.substr(right.find(':') + 1);
}

bool is_absent(const Result<InspectedImage>& found) {
  return !found && found.error().kind == ErrorKind::not_found;
}

}  // namespace

Result<std::unique_ptr<ImageCleaner>> ImageCleaner::open(const CleanUp& options, std::string ledger_path,
                                                         const Engine& engine, Executor& executor) {
  const Result<std::vector<LedgerEntry>> entries = read_ledger(ledger_path);
  if (!entries) return entries.error();
  std::unique_ptr<ImageCleaner> cleaner(new ImageCleaner(options, std::move(ledger_path), engine, executor));
  for (const LedgerEntry& entry : *entries) {
    const Duration wait = entry.id.empty() ? 0s : options.image_delay;
    cleaner->ledger_.push_back({entry, saturating_add(executor.now(), wait)});
  }
  cleaner->plan();
  return cleaner;
}

ImageCleaner::ImageCleaner(const CleanUp& options, std::string ledger_path, const Engine& engine,
                           Executor& executor)
    : options_(options), ledger_path_(std::move(ledger_path)), engine_(engine), executor_(executor) {}

void ImageCleaner::hold(const std::string& holder, const std::string& image_id) {
  release(holder);
  holds_[holder] = image_id;
}

void ImageCleaner::release(const std::string& holder) {
  const auto hold = holds_.extract(holder);
  if (!hold) return;
  for (Tracked& tracked : ledger_) {
    if (same_image(tracked.entry.id, hold.mapped()))
      tracked.due = saturating_add(executor_.now(), options_.image_delay);
  }
  plan();
}

Subscription ImageCleaner::expect(const std::string& reference, const std::string& former_id,
                                  std::function<void()> noted) {
  if (!options_.image) {
    executor_.post(std::move(noted));
    return {};
  }
  const auto is_open = [&](const Tracked& tracked) {
    return tracked.entry.reference == reference && tracked.entry.id.empty();
  };
  if (std::ranges::none_of(ledger_, is_open))
    ledger_.push_back({{reference, "", former_id}, executor_.now()});
  expected_.insert(reference);
  after_next_save_.push_back(std::move(noted));
  save();
  return Subscription(lifetime_.guard([this, reference] {
    expected_.erase(expected_.find(reference));
    plan();
  }));
}

bool ImageCleaner::is_held(const std::string& image_id) const {
  return std::ranges::any_of(holds_, [&](const auto& hold) { return same_image(hold.second, image_id); });
}

void ImageCleaner::plan() {
  if (busy_ || !options_.image) return;
  const Tracked* next = nullptr;
  for (const Tracked& tracked : ledger_) {
    if (expected_.contains(tracked.entry.reference) || is_held(tracked.entry.id)) continue;
    if (next == nullptr || tracked.due < next->due) next = &tracked;
  }
  if (next == nullptr) {
    step_ = {};
    return;
  }
  step_ = executor_.after(std::max<Duration>(next->due - executor_.now(), 0s), [this, entry = next->entry] {
    busy_ = true;
    entry.id.empty() ? settle(entry) : examine(entry);
  });
}

void ImageCleaner::settle(const LedgerEntry& entry) {
  step_ = inspect_image(engine_, entry.reference, [this, entry](const Result<InspectedImage>& found) {
    if (!found && !is_absent(found)) return conclude(entry, found.error());
    if (expected_.contains(entry.reference)) return conclude(entry, failure("it is being fetched again"));
    if (found && found->image.id != entry.former_id) {
      const LedgerEntry brought{entry.reference, found->image.id, ""};
      std::erase_if(ledger_, [&](const Tracked& tracked) { return tracked.entry == brought; });
      ledger_.push_back({brought, saturating_add(executor_.now(), options_.image_delay)});
    }
    conclude(entry, {});
  });
}

// Removing by name spares an image that has another one, which is somebody else's.
void ImageCleaner::examine(const LedgerEntry& entry) {
  step_ = inspect_image(engine_, entry.reference, [this, entry](const Result<InspectedImage>& found) {
    if (!found && !is_absent(found)) return conclude(entry, found.error());
    found && found->image.id == entry.id ? remove(entry, entry.reference) : examine_nameless(entry);
  });
}

// The name has moved on to a newer image, or is gone.
void ImageCleaner::examine_nameless(const LedgerEntry& entry) {
  step_ = inspect_image(engine_, entry.id, [this, entry](const Result<InspectedImage>& found) {
    if (found && found->tags.empty()) return remove(entry, entry.id);
    conclude(entry, found || is_absent(found) ? Status() : found.error());
  });
}

void ImageCleaner::remove(const LedgerEntry& entry, const std::string& name) {
  const auto tracked = std::ranges::find(ledger_, entry, &Tracked::entry);
  if (is_held(entry.id) || expected_.contains(entry.reference) || tracked->due > executor_.now()) {
    busy_ = false;
    return plan();
  }
  ++removal_count_;
  step_ = remove_image(engine_, name, [this, entry](const Status& removed) {
    ++removal_count_;
    if (removed) log::info("removed the unused image {}", quote(entry.reference));
    conclude(entry, removed || removed.error().kind == ErrorKind::not_found ? Status() : removed);
  });
}

void ImageCleaner::conclude(const LedgerEntry& entry, const Status& status) {
  const auto tracked = std::ranges::find(ledger_, entry, &Tracked::entry);
  if (status) {
    ledger_.erase(tracked);
    save();
  } else {
    log::debug("the image {} stays for now: {}", quote(entry.reference), status.error().message);
    tracked->due = saturating_add(executor_.now(), std::max(options_.image_delay, shortest_retry));
  }
  busy_ = false;
  plan();
}

void ImageCleaner::save() {
  unsaved_ = saving_;
  if (saving_) return;
  saving_ = true;
  LedgerFile file{.version = ledger_version};
  for (const Tracked& tracked : ledger_) {
    file.images.push_back(tracked.entry);
  }
  const auto write = [path = ledger_path_, text = to_json(file, JsonStyle::stored)] {
    return replace_file(path, text, 0600);
  };
  compute(executor_, write,
          lifetime_.guard([this, waiting = std::exchange(after_next_save_, {})](const Status& written) {
            if (!written) log::warn("a restart may leave images behind: {}", written.error().message);
            saving_ = false;
            if (unsaved_) save();
            for (const std::function<void()>& callback : waiting) {
              executor_.post(callback);
            }
          }));
}

}  // namespace berth::docker
