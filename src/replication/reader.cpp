#include "replication/reader.hpp"

#include "base/log.hpp"

namespace berth::replication {
namespace {

constexpr Duration pause_if_unreachable = 100ms;
constexpr Duration pause_if_unreadable = 2s;
constexpr int64_t base_chunks_per_read = 16;
constexpr int64_t entry_chunks_per_read = 4096;

}  // namespace

Reader::Reader(Executor& executor, KeyValue& etcd, Layout layout, std::optional<Position> taken,
               Callbacks callbacks)
    : executor_(executor),
      etcd_(etcd),
      layout_(std::move(layout)),
      callbacks_(std::move(callbacks)),
      taken_(std::move(taken)) {
  begin();
}

// Ordinarily no read needs a majority, so a server that has none still has a state for stale reads.
void Reader::begin(bool is_current) {
  is_watching_ = false;
  arriving_.clear();
  step_ = etcd_.read({.keys = layout_.marks(), .is_current = is_current},
                     [this, is_current](const Result<Page>& page) {
                       page ? take_marks(*page, is_current) : fail(page.error());
                     });
}

void Reader::take_marks(const Page& page, bool is_current) {
  revision_ = page.revision;
  marks_ = {};
  for (const Pair& pair : page.pairs) {
    layout_.take_mark(pair, marks_);
  }
  const Position base = position_of(parse_mark<Base>(marks_.base).head);
  const bool is_behind =
      taken_ && (!marks_.head || parse_mark<Head>(marks_.head).sequence < taken_->sequence);
  // That may be only this member.
  if (is_behind && !is_current) return begin(true);
  if (taken_ && !marks_.head) return fail(failure("the cluster's state is no longer in etcd"));
  if (is_behind || (taken_ && taken_->sequence == base.sequence && *taken_ != base)) forget_state();
  if (!marks_.head) return watch();
  taken_ && taken_->sequence >= base.sequence ? read_entries() : read_base();
}

void Reader::forget_state() {
  log::warn("the log in etcd is not the one that this server has followed, so it reads all of it again");
  taken_.reset();
}

void Reader::read_base() {
  const auto base = parse_mark<Base>(marks_.base);
  const auto keep = [this, tag = base.tag](Pair pair) {
    arriving_[tag].push_back(std::move(pair.value));
    return Status();
  };
  read_all(layout_.base_chunks(base.tag), base_chunks_per_read, keep, [this, base] {
    const Chunks chunks = std::move(arriving_[base.tag]);
    const Status adopted =
        chunks.size() == base.chunks ? callbacks_.adopt(chunks) : failure("a chunk is missing");
    if (!adopted) return fail(adopted.error().within("cannot read the state in etcd"));
    taken_ = position_of(base.head);
    read_entries();
  });
}

// From the last that it has taken, to see that it is the same.
void Reader::read_entries() {
  read_all(layout_.entries_from(taken_.value_or(Position()).sequence), entry_chunks_per_read,
           std::bind_front(&Reader::take_chunk, this), [this] {
             const Position last = position_of(parse_mark<Head>(marks_.head));
             taken_ == last ? watch() : fail(failure("the log in etcd lacks entry {}", last.sequence));
           });
}

void Reader::read_all(const KeyRange& keys, int64_t limit, const PairVisitor& visit,
                      const std::function<void()>& then) {
  step_ = etcd_.read({keys, revision_, limit}, [=, this](Result<Page> page) {
    if (!page) return fail(page.error());
    const KeyRange rest{page->pairs.empty() ? keys.first : page->pairs.back().key + '\0', keys.end};
    for (Pair& pair : page->pairs) {
      if (const Status visited = visit(std::move(pair)); !visited) return fail(visited.error());
    }
    page->has_more ? read_all(rest, limit, visit, then) : then();
  });
}

void Reader::watch() {
  is_watching_ = true;
  fault_.clear();
  step_ = etcd_.watch(layout_.marks_and_log(), revision_ + 1, std::bind_front(&Reader::hear, this),
                      std::bind_front(&Reader::fail, this));
  callbacks_.moved();
}

void Reader::hear(Pair pair) {
  // The log has just been founded, and its base is not among the watched keys.
  if (!taken_ && pair.key == layout_.head()) return begin();
  if (!layout_.take_mark(pair, marks_)) {
    if (const Status taken = take_chunk(std::move(pair)); !taken) return fail(taken.error());
  }
  callbacks_.moved();
}

Status Reader::take_chunk(Pair pair) {
  const std::optional<ChunkPlace> place = layout_.place_of(pair.key);
  if (!place || !taken_) return {};
  const uint64_t next = taken_->sequence + 1;
  if (place->is_last && place->sequence + 1 == next && place->tag != taken_->tag) {
    forget_state();
    return Error{ErrorKind::unavailable, "the log in etcd has been replaced"};
  }
  if (place->sequence < next) return {};
  if (place->sequence > next) return failure("the log in etcd lacks entry {}", next);
  Chunks& chunks = arriving_[place->tag];
  // A chunk whose answer was lost is put twice.
  if (place->number == chunks.size()) chunks.push_back(std::move(pair.value));
  if (!place->is_last) return {};

  const Status followed =
      place->number + 1 == chunks.size() ? callbacks_.follow(chunks) : failure("a chunk is missing");
  arriving_.clear();
  if (followed) {
    taken_ = {place->sequence, place->tag};
    return {};
  }
  // The state may have a part of the entry, so only a base can mend it.
  taken_.reset();
  return followed.error().within(fmt::format("cannot read entry {} of the log in etcd", place->sequence));
}

void Reader::fail(const Error& why) {
  const bool is_unreachable = why.kind == ErrorKind::unavailable;
  if (!is_unreachable && why.message != fault_) log::error("{}", why.message);
  fault_ = why.message;
  is_watching_ = false;
  step_ = executor_.after(is_unreachable ? pause_if_unreachable : pause_if_unreadable, [this] { begin(); });
}

}  // namespace berth::replication
