#include "replication/reader.hpp"

#include "base/log.hpp"

namespace berth::replication {
namespace {

constexpr Duration pause_if_unreachable = 100ms;
constexpr Duration pause_if_unreadable = 2s;
constexpr int64_t base_chunks_per_read = 16;
constexpr int64_t entry_chunks_per_read = 4096;

}  // namespace

Reader::Reader(Executor& executor, KeyValue& etcd, Layout layout, std::optional<uint64_t> taken,
               Callbacks callbacks)
    : executor_(executor),
      etcd_(etcd),
      layout_(std::move(layout)),
      callbacks_(std::move(callbacks)),
      taken_(taken) {
  begin();
}

// No read needs a majority, so a server that has none still has a state for stale reads.
void Reader::begin() {
  is_watching_ = false;
  arriving_.clear();
  step_ = etcd_.read({layout_.marks()},
                     [this](const Result<Page>& page) { page ? take_marks(*page) : fail(page.error()); });
}

void Reader::take_marks(const Page& page) {
  revision_ = page.revision;
  marks_ = {};
  for (const Pair& pair : page.pairs) {
    layout_.take_mark(pair, marks_);
  }
  if (taken_ && (!marks_.head || parse_mark<Head>(marks_.head).sequence < *taken_)) {
    return fail(make_error(ErrorKind::unavailable,
                           "etcd has yet to reach entry {}, which this server has seen", *taken_));
  }
  if (!marks_.head) return watch();
  taken_ && *taken_ >= parse_mark<Base>(marks_.base).head.sequence ? read_entries() : read_base();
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
    taken_ = base.head.sequence;
    read_entries();
  });
}

void Reader::read_entries() {
  read_all(layout_.entries_after(taken_.value_or(0)), entry_chunks_per_read,
           std::bind_front(&Reader::take_chunk, this), [this] {
             const uint64_t last = parse_mark<Head>(marks_.head).sequence;
             taken_ == last ? watch() : fail(failure("the log in etcd lacks entry {}", last));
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
  if (!place || !taken_ || place->sequence <= *taken_) return {};
  if (place->sequence != *taken_ + 1) return failure("the log in etcd lacks entry {}", *taken_ + 1);
  Chunks& chunks = arriving_[place->tag];
  // A chunk whose answer was lost is put twice.
  if (place->number == chunks.size()) chunks.push_back(std::move(pair.value));
  if (!place->is_last) return {};

  const Status followed =
      place->number + 1 == chunks.size() ? callbacks_.follow(chunks) : failure("a chunk is missing");
  arriving_.clear();
  if (followed) {
    taken_ = place->sequence;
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
