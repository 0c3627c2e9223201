#include "artifacts/unpack.hpp"

#include <array>
#include <cerrno>
#include <clocale>
#include <memory>
#include <set>
#include <string>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "artifacts/shared_library.hpp"
#include "base/text.hpp"
#include "runtime/descriptor.hpp"

// libarchive only reads here. The files are written by tree.hpp's rules.
namespace berth::artifacts {
namespace {

constexpr size_t block_bytes = size_t{128} << 10;

struct Library : SharedLibrary {
  Library() : SharedLibrary("libarchive.so.13") {}
  BERTH_LIBRARY_FUNCTION(archive, read_new);
  BERTH_LIBRARY_FUNCTION(archive, read_free);
  BERTH_LIBRARY_FUNCTION(archive, read_support_filter_gzip);
  BERTH_LIBRARY_FUNCTION(archive, read_support_filter_bzip2);
  BERTH_LIBRARY_FUNCTION(archive, read_support_filter_xz);
  BERTH_LIBRARY_FUNCTION(archive, read_support_filter_zstd);
  BERTH_LIBRARY_FUNCTION(archive, read_support_format_tar);
  BERTH_LIBRARY_FUNCTION(archive, read_support_format_zip);
  BERTH_LIBRARY_FUNCTION(archive, read_support_format_raw);
  BERTH_LIBRARY_FUNCTION(archive, read_open_fd);
  BERTH_LIBRARY_FUNCTION(archive, read_next_header);
  BERTH_LIBRARY_FUNCTION(archive, read_data);
  BERTH_LIBRARY_FUNCTION(archive, filter_count);
  BERTH_LIBRARY_FUNCTION(archive, error_string);
  BERTH_LIBRARY_FUNCTION(archive, entry_pathname);
  BERTH_LIBRARY_FUNCTION(archive, entry_symlink);
  BERTH_LIBRARY_FUNCTION(archive, entry_hardlink);
  BERTH_LIBRARY_FUNCTION(archive, entry_mode);
  BERTH_LIBRARY_FUNCTION(archive, entry_mtime);
};

// Names in archives are converted to the locale's encoding, and in the default one most would be lost.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(former_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t former_ = uselocale(own_);
};

class Unpacker {
 public:
  explicit Unpacker(const Settings& settings) : settings_(settings) {}

  Status open(const Descriptor& packed, bool is_archive) {
    if (Status loaded = lib_.status(); !loaded) return loaded;
    reader_ = {lib_.read_new(), lib_.read_free};
    for (const auto enable : {lib_.read_support_filter_gzip, lib_.read_support_filter_bzip2,
                              lib_.read_support_filter_xz, lib_.read_support_filter_zstd,
                              is_archive ? lib_.read_support_format_tar : lib_.read_support_format_raw}) {
      enable(reader_.get());
    }
    if (is_archive) lib_.read_support_format_zip(reader_.get());
    return lib_.read_open_fd(reader_.get(), packed.get(), block_bytes) == ARCHIVE_OK ? Status() : damaged();
  }

  Status extract_all(const Descriptor& root) {
    archive_entry* entry = nullptr;
    for (int64_t entries = 0;; ++entries) {
      const int outcome = lib_.read_next_header(reader_.get(), &entry);
      if (outcome == ARCHIVE_EOF) return entries > 0 ? Status() : failure("the archive is empty");
      if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return damaged();
      if (Status extracted = extract(entry, root); !extracted) return extracted;
    }
  }

  Status extract_only_file(const Place& file) {
    archive_entry* entry = nullptr;
    if (lib_.read_next_header(reader_.get(), &entry) != ARCHIVE_OK) return damaged();
    if (lib_.filter_count(reader_.get()) < 2)
      return failure("it is not compressed; to keep it as it is, set archive = false");
    return write_file(file, 0644, 0);
  }

 private:
  Error damaged() const {
    const char* const problem = lib_.error_string(reader_.get());
    return failure("cannot unpack it: {}", problem != nullptr ? to_lower(problem) : "it is damaged");
  }

  // Directories that a path only implies count too.
  Status count(const Names& names, bool is_directory) {
    std::string path;
    bool is_new = false;
    for (size_t i = 0; i + (is_directory ? 0 : 1) < names.size(); ++i) {
      is_new = directories_.insert(std::hash<std::string>()(path += "/" + names[i])).second;
      files_ += is_new ? 1 : 0;
    }
    // An entry that makes nothing still takes time.
    if (!is_directory || !is_new) ++files_;
    if (settings_.max_unpacked_files == 0 || files_ <= settings_.max_unpacked_files) return {};
    return failure("it holds more files than this node's decompression_file_count_limit of {}",
                   settings_.max_unpacked_files);
  }

  Status extract(archive_entry* entry, const Descriptor& root) {
    const char* const path = lib_.entry_pathname(entry);
    if (path == nullptr) return failure("a name in the archive cannot be read");
    const Result<Names> names = names_of(path);
    if (!names) return names.error();
    const mode_t mode = lib_.entry_mode(entry);
    if (Status counted = count(*names, S_ISDIR(mode)); !counted) return counted;
    if (names->empty()) return S_ISDIR(mode) ? Status() : failure("a file in the archive has no name");
    const Result<Place> place = make_way(root, *names);
    if (!place) return place.error();

    // A later entry replaces an earlier one, and is never written through it.
    const int directory = place->directory.get();
    const char* const name = place->name.c_str();
    unlinkat(directory, name, 0);
    const auto made = [&](bool worked) {
      return worked ? Status() : failure("cannot create {}: {}", quote(path), errno_text());
    };
    if (const char* const original = lib_.entry_hardlink(entry)) return link(original, *place, root);
    if (S_ISDIR(mode)) return made(mkdirat(directory, name, (mode & 0755) | 0700) == 0 || errno == EEXIST);
    if (S_ISREG(mode)) return write_file(*place, (mode & 0755) | 0400, lib_.entry_mtime(entry));
    if (const char* const target = lib_.entry_symlink(entry); S_ISLNK(mode) && target != nullptr) {
      return made(symlinkat(target, directory, name) == 0);
    }
    return failure("{} in the archive is neither a file, a directory nor a link", quote(path));
  }

  Status link(const char* original, const Place& place, const Descriptor& root) {
    const Result<Names> names = names_of(original);
    if (!names || names->empty() || *original == '/') {
      return failure("the hard link {} to {} leads out of the destination", quote(place.name),
                     quote(original));
    }
    const Result<Place> first = make_way(root, *names);
    if (!first) return first.error();
    if (linkat(first->directory.get(), first->name.c_str(), place.directory.get(), place.name.c_str(), 0) ==
        0)
      return {};
    return failure("cannot link {} to {}: {}", quote(place.name), quote(original), errno_text());
  }

  // What comes out is counted, since a header can claim any size.
  Status write_file(const Place& place, mode_t mode, time_t changed) {
    const auto unwritable = [&] { return failure("cannot write {}: {}", quote(place.name), errno_text()); };
    const Descriptor file(
        openat(place.directory.get(), place.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file) return unwritable();
    for (;;) {
      const la_ssize_t count = lib_.read_data(reader_.get(), block_.data(), block_.size());
      if (count == 0) break;
      if (count < 0) return damaged();
      bytes_ += count;
      if (settings_.max_unpacked_bytes > 0 && bytes_ > settings_.max_unpacked_bytes) {
        return failure("it expands past this node's decompression_size_limit of {} bytes",
                       settings_.max_unpacked_bytes);
      }
      const std::string_view piece(block_.data(), static_cast<size_t>(count));
      if (shim::write_all(file, piece) != piece.size()) return unwritable();
    }
    const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = changed}}};
    if (changed > 0) futimens(file.get(), times.data());
    // Begun now, the writing of many files overlaps, and syncing each later costs little.
    sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return {};
  }

  const Settings& settings_;
  Utf8Locale locale_;
  Library lib_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{nullptr, nullptr};
  std::string block_ = std::string(block_bytes, '\0');
  std::set<size_t> directories_;  // Hashes of their paths.
  int64_t files_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace

Status unpack_archive(const Descriptor& packed, const Descriptor& directory, const Settings& settings) {
  Unpacker unpacker(settings);
  const Status opened = unpacker.open(packed, true);
  return opened ? unpacker.extract_all(directory) : opened;
}

Status decompress(const Descriptor& packed, const Place& file, const Settings& settings) {
  Unpacker unpacker(settings);
  const Status opened = unpacker.open(packed, false);
  return opened ? unpacker.extract_only_file(file) : opened;
}

}  // namespace berth::artifacts
