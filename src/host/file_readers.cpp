#include "host/file_readers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <sys/stat.h>

#include "base/text.hpp"
#include "host/confined_path.hpp"

namespace berth::host {
namespace {

using Event = FilePiece::Event;
using Next = FilePiece::Next;

constexpr std::string_view log_directory = "alloc/logs";
constexpr int64_t unbounded = INT64_MAX;

int64_t start_of(const ReadRange& range, int64_t size) {
  const int64_t distance = std::min(range.offset, size);
  return range.from_end ? size - distance : distance;
}

bool is_empty(const FilePiece& piece) {
  return piece.data.empty() && piece.event == Event::none;
}

// A position in an open file, which stays readable to its end after it has been deleted.
class Cursor {
 public:
  static Result<Cursor> open(const FileAccess& access, std::string path) {
    Result<Descriptor> file = access.open(path);
    if (!file) return file.error();
    Cursor cursor;
    cursor.path_ = std::move(path);
    cursor.file_ = std::move(*file);
    if (fstat(cursor.file_.get(), &cursor.info_) != 0) return cursor.read_error();
    return cursor;
  }

  int64_t size() const { return info_.st_size; }
  int64_t offset() const { return offset_; }
  void seek(int64_t offset) { offset_ = offset; }

  FilePiece piece(Event event, Next next) const { return {path_, "", offset_, event, next}; }

  // Reads nothing at or beyond `stop`. A file that has shrunk is read again from its start.
  Result<FilePiece> read(int64_t stop) {
    if (fstat(file_.get(), &info_) != 0) return read_error();
    if (size() < offset_) {
      offset_ = 0;
      return piece(Event::truncated, Next::more);
    }
    std::string data(
        static_cast<size_t>(std::clamp<int64_t>(std::min(stop, size()) - offset_, 0, max_piece_bytes)), '\0');
    const ssize_t got = pread(file_.get(), data.data(), data.size(), offset_);
    if (got < 0) return read_error();
    data.resize(static_cast<size_t>(got));
    offset_ += got;
    return FilePiece{path_, std::move(data), offset_};
  }

  bool is_displaced(const FileAccess& access) const {
    const Result<Cursor> present = open(access, path_);
    // A shortage of descriptors says nothing about the file.
    return present ? !same_file(present->info_, info_) : present.error().kind != ErrorKind::internal;
  }

 private:
  Error read_error() const { return failure("cannot read {}: {}", quote(path_), errno_text()); }

  std::string path_;
  Descriptor file_;
  struct stat info_{};
  int64_t offset_ = 0;
};

class SingleFileReader final : public FileReader {
 public:
  SingleFileReader(FileAccess access, std::string path, ReadRange range, int64_t limit)
      : access_(std::move(access)), path_(std::move(path)), range_(range), limit_(limit) {}

  Result<FilePiece> next() override {
    if (!cursor_) {
      if (const Status opened = open(); !opened) return opened.error();
    }
    return range_.follow ? next_followed() : next_bounded();
  }

 private:
  Status open() {
    Result<Cursor> cursor = Cursor::open(access_, path_);
    if (!cursor) return cursor.error();
    cursor->seek(start_of(range_, cursor->size()));
    stop_ = cursor->offset() + std::min(limit_, cursor->size() - cursor->offset());
    cursor_ = std::move(*cursor);
    return {};
  }

  Result<FilePiece> next_bounded() {
    Result<FilePiece> piece = cursor_->read(stop_);
    if (piece && (piece->data.empty() || piece->offset >= stop_)) piece->next = Next::end;
    return piece;
  }

  Result<FilePiece> next_followed() {
    Result<FilePiece> piece = cursor_->read(unbounded);
    if (!piece || !is_empty(*piece)) return piece;
    if (!cursor_->is_displaced(access_)) return cursor_->piece(Event::none, Next::wait);
    // Its last bytes may have come between that read and its removal.
    piece = cursor_->read(unbounded);
    if (!piece || !is_empty(*piece)) return piece;
    return cursor_->piece(Event::deleted, Next::end);
  }

  FileAccess access_;
  std::string path_;
  ReadRange range_;
  int64_t limit_;
  int64_t stop_ = 0;
  std::optional<Cursor> cursor_;
};

class LogReader final : public FileReader {
 public:
  LogReader(FileAccess access, std::string name, ReadRange range)
      : access_(std::move(access)), prefix_(std::move(name) + '.'), range_(range) {}

  Result<FilePiece> next() override {
    if (!std::exchange(started_, true)) {
      if (const Status started = start(); !started) return started.error();
    }
    if (Result<FilePiece> piece = read(); !piece || !is_empty(*piece)) return piece;
    if (at_ > last_ || (cursor_ && at_.index == last_.index)) return FilePiece{.next = Next::end};

    const Result<Sizes> files = list();
    if (!files) return files.error();
    if (cursor_) return leave_if_complete(*files);
    const auto following = files->lower_bound(at_.index);
    if (following == files->end()) return FilePiece{.next = range_.follow ? Next::wait : Next::end};
    if (const Status entered = enter(following->first); !entered) return entered.error();
    return FilePiece{};
  }

 private:
  using Sizes = std::map<int64_t, int64_t>;  // By index.

  struct Position {
    int64_t index = 0;
    int64_t offset = 0;
    auto operator<=>(const Position&) const = default;
  };

  Result<Sizes> list() const {
    Sizes sizes;
    const auto files = access_.list(log_directory);
    if (!files && files.error().kind == ErrorKind::not_found) return sizes;
    if (!files) return files.error();
    for (const FileInfo& file : *files) {
      // Like the shim, pass over whatever else a task has put under a log's name.
      const bool is_regular = file.file_mode.find_first_of("dLDpS") != 0;
      if (!is_regular || !file.name.starts_with(prefix_)) continue;
      const std::string digits = file.name.substr(prefix_.size());
      const int64_t index = parse_integer(digits).value_or(-1);
      if (index >= 0 && index < unbounded && std::to_string(index) == digits) sizes[index] = file.size;
    }
    return sizes;
  }

  Status start() {
    const Result<Sizes> files = list();
    if (!files) return files.error();
    if (files->empty()) return {};
    if (!range_.follow) last_ = {files->rbegin()->first, files->rbegin()->second};
    if (range_.from_newest_file) return enter(files->rbegin()->first);

    // Sparse files can claim any size, so nothing here adds sizes up.
    int64_t distance = range_.offset;
    const auto walk = [&](auto file, auto end) {
      for (; distance > file->second && std::next(file) != end; ++file) {
        distance -= file->second;
      }
      at_ = {file->first, start_of({distance, range_.from_end}, file->second)};
    };
    range_.from_end ? walk(files->rbegin(), files->rend()) : walk(files->begin(), files->end());
    return enter(at_.index);
  }

  Status enter(int64_t index) {
    if (index != at_.index) at_ = {index, 0};
    if (at_ > last_) return {};
    Result<Cursor> cursor = Cursor::open(access_, fmt::format("{}/{}{}", log_directory, prefix_, index));
    if (!cursor) {
      // Rotation has removed it since it was listed.
      at_ = {index + 1, 0};
      return cursor.error().kind == ErrorKind::not_found ? Status() : cursor.error();
    }
    cursor->seek(at_.offset);
    cursor_ = std::move(*cursor);
    return {};
  }

  Result<FilePiece> read() {
    if (!cursor_) return FilePiece{};
    return cursor_->read(at_.index == last_.index ? last_.offset : unbounded);
  }

  // A file is complete once a later one exists, or once it has lost its name.
  Result<FilePiece> leave_if_complete(const Sizes& files) {
    const bool succeeded = files.upper_bound(at_.index) != files.end();
    const bool displaced = cursor_->is_displaced(access_);
    if (!succeeded && !displaced) return FilePiece{.next = range_.follow ? Next::wait : Next::end};
    // Its last bytes may have come after the read that found none.
    if (Result<FilePiece> piece = read(); !piece || !is_empty(*piece)) return piece;

    FilePiece farewell = cursor_->piece(displaced ? Event::deleted : Event::none, Next::more);
    cursor_.reset();
    // A new file may take the name of one that was removed.
    at_ = {displaced ? at_.index : at_.index + 1, 0};
    return farewell;
  }

  FileAccess access_;
  std::string prefix_;
  ReadRange range_;
  bool started_ = false;
  Position at_;  // The file that is open or is to be opened next, and where reading it begins.
  Position last_{unbounded, unbounded};
  std::optional<Cursor> cursor_;
};

}  // namespace

std::unique_ptr<FileReader> read_file(FileAccess access, std::string path, ReadRange range,
                                      std::optional<int64_t> limit) {
  return std::make_unique<SingleFileReader>(std::move(access), std::move(path), range,
                                            limit.value_or(unbounded));
}

std::unique_ptr<FileReader> read_log(FileAccess access, std::string name, ReadRange range) {
  return std::make_unique<LogReader>(std::move(access), std::move(name), range);
}

}  // namespace berth::host
