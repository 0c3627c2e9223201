#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/json.hpp"
#include "replication/etcd.hpp"

// The keys of the log, below a prefix. A *tag* is random, and keeps apart the chunks of different attempts.
//
//   bases/TAG/N              chunk N of a whole state
//   head                     the last entry
//   head-base                the base that stands for the entries up to one, which are deleted
//   leader                   who may write
//   leader-beat              changed by a leader that has nothing to write
//   log/SEQUENCE/TAG-N       chunk N of an entry
//   log/SEQUENCE/last-TAG-N  its last chunk, which is put together with the head, and so commits it
namespace berth::replication {

struct Head {
  uint64_t sequence = 0;
  uint64_t bytes = 0;  // Of all entries so far.
  std::string tag;
};
BOOST_DESCRIBE_STRUCT(Head, (), (sequence, bytes, tag))

// Which entry. After a recovery, or a restore of etcd itself, another may have the same number.
struct Position {
  uint64_t sequence = 0;
  std::string tag;
  bool operator==(const Position&) const = default;
};

inline Position position_of(const Head& head) {
  return {head.sequence, head.tag};
}

struct Base {
  Head head;  // As it was then.
  std::string tag;
  uint64_t chunks = 0;
  uint64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Base, (), (head, tag, chunks, bytes))

struct Claim {
  std::string server_id;
  uint64_t term = 0;
  std::string tag;
  bool operator==(const Claim&) const = default;
};
BOOST_DESCRIBE_STRUCT(Claim, (), (server_id, term, tag))

// The four small keys, as text, since a transaction compares that.
struct Marks {
  std::optional<std::string> head;
  std::optional<std::string> base;
  std::optional<std::string> leader;
  std::optional<std::string> beat;
};

// The type's defaults for a mark that is missing or makes no sense.
template <class T>
T parse_mark(const std::optional<std::string>& text) {
  Result<T> mark = from_json<T>(text.value_or("{}"));
  return mark ? *std::move(mark) : T();
}

struct ChunkPlace {
  uint64_t sequence = 0;
  std::string tag;
  uint64_t number = 0;
  bool is_last = false;
};

class Layout {
 public:
  explicit Layout(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string head() const { return prefix_ + "head"; }
  std::string base() const { return prefix_ + "head-base"; }
  std::string leader() const { return prefix_ + "leader"; }
  std::string beat() const { return prefix_ + "leader-beat"; }
  KeyRange marks() const { return {head(), prefix_ + "log/"}; }
  KeyRange marks_and_log() const { return {head(), prefix_ + "log0"}; }
  // False if the pair is no mark.
  bool take_mark(const Pair& pair, Marks& marks) const;

  std::string entry_chunk(const ChunkPlace& place) const;
  std::optional<ChunkPlace> place_of(std::string_view key) const;
  KeyRange entries_from(uint64_t sequence) const { return {entry(sequence), prefix_ + "log0"}; }
  KeyRange entries_through(uint64_t sequence) const { return {prefix_ + "log/", entry(sequence + 1)}; }

  std::string base_chunk(const std::string& tag, uint64_t number) const;
  KeyRange base_chunks(const std::string& tag) const;
  std::vector<KeyRange> other_bases(const std::string& tag) const;

 private:
  std::string entry(uint64_t sequence) const;

  std::string prefix_;
};

}  // namespace berth::replication
