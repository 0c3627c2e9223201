#include "replication/term.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace berth::replication {
namespace {

// What a key costs etcd, and a server that reads it, beyond its value.
constexpr uint64_t key_overhead_bytes = 512;

uint64_t bytes_at_base_after(const Base& base, const Settings& settings) {
  return base.head.bytes + std::max(base.bytes, settings.least_log_bytes);
}

}  // namespace

std::string new_tag(Random& random) {
  return fmt::format("{:016x}", random.next());
}

Term::Term(Executor& executor, Random& random, KeyValue& etcd, const Settings& settings, Marks marks,
           Callbacks callbacks)
    : executor_(executor),
      random_(random),
      etcd_(etcd),
      settings_(settings),
      layout_(settings.prefix),
      callbacks_(std::move(callbacks)),
      marks_(std::move(marks)),
      head_(parse_mark<Head>(marks_.head)),
      bytes_at_next_base_(bytes_at_base_after(parse_mark<Base>(marks_.base), settings)) {
  beat_later();
  // Only for speed: the next transaction would tell too.
  const auto hear = [this, own = parse_mark<Claim>(marks_.leader).term](const Pair& claim) {
    if (parse_mark<Claim>(claim.value).term > own)
      lose({ErrorKind::unavailable, "another server has taken over"});
  };
  rival_ = etcd_.watch({layout_.leader()}, 0, hear, [](const Error&) {});
}

void Term::found(std::function<void()> done) {
  head_.tag = new_tag(random_);
  store_base(callbacks_.base(), [this, done = std::move(done)](const Status& stored) {
    stored ? done() : lose(stored.error());
  });
}

void Term::append(std::vector<StorageWrite> writes, std::function<void(Status)> done) {
  if (writes.empty()) {
    entry_.step = transact({}, std::move(done));
    return;
  }
  const auto head_after = [this](const Upload& entry) {
    return Head{head_.sequence + 1, head_.bytes + entry.bytes, entry.tag};
  };
  auto base = std::make_shared<std::vector<StorageWrite>>();
  if (is_base_due()) *base = callbacks_.base();

  entry_ = {std::make_shared<Packer>(std::move(writes), settings_.format_version), new_tag(random_)};
  entry_.key = [this](const Upload& entry) {
    return layout_.entry_chunk({head_.sequence + 1, entry.tag, entry.chunks, entry.packer->is_finished()});
  };
  entry_.complete = [this, head_after](const Upload& entry, Update& update) {
    update.expected[layout_.head()] = marks_.head;
    update.puts.push_back({layout_.head(), to_json(head_after(entry))});
  };
  entry_.done = [this, head_after, base, done = std::move(done)](const Status& committed) {
    if (!committed) return done(committed);
    head_ = head_after(entry_);
    marks_.head = to_json(head_);
    beat_later();
    if (!base->empty()) {
      store_base(std::move(*base), [](const Status& stored) {
        if (!stored) log::warn("the log in etcd could not be shortened: {}", stored.error().message);
      });
    }
    done({});
  };
  send_next_chunk(entry_);
}

void Term::send_next_chunk(Upload& upload) {
  compute(
      executor_, [packer = upload.packer] { return packer->next(); },
      lifetime_.guard([this, &upload](Result<std::string> chunk) {
        if (is_lost_) return;
        chunk ? send_chunk(upload, *std::move(chunk)) : std::exchange(upload.done, nullptr)(chunk.error());
      }));
}

void Term::send_chunk(Upload& upload, std::string chunk) {
  Update update;
  upload.bytes += chunk.size() + key_overhead_bytes;
  update.puts.push_back({upload.key(upload), std::move(chunk)});
  ++upload.chunks;
  if (upload.packer->is_finished()) upload.complete(upload, update);
  upload.step = transact(std::move(update), [this, &upload](const Status& sent) {
    if (sent && !upload.packer->is_finished()) return send_next_chunk(upload);
    upload.packer.reset();
    std::exchange(upload.done, nullptr)(sent);
  });
}

bool Term::is_base_due() const {
  return !is_storing_base_ && head_.bytes >= bytes_at_next_base_;
}

// Entries go on being committed meanwhile.
void Term::store_base(std::vector<StorageWrite> writes, Done done) {
  is_storing_base_ = true;
  const auto describe = [head = head_](const Upload& base) {
    return Base{head, base.tag, base.chunks, base.bytes};
  };
  base_ = {std::make_shared<Packer>(std::move(writes), settings_.format_version), new_tag(random_)};
  base_.key = [this](const Upload& base) { return layout_.base_chunk(base.tag, base.chunks); };
  base_.complete = [this, describe](const Upload& base, Update& update) {
    update.expected[layout_.base()] = marks_.base;
    update.puts.push_back({layout_.base(), to_json(describe(base))});
    if (!marks_.head) update.puts.push_back({layout_.head(), to_json(head_)});
    update.deletions = layout_.other_bases(base.tag);
    update.deletions.push_back(layout_.entries_through(describe(base).head.sequence));
  };
  base_.done = [this, describe, done = std::move(done)](const Status& stored) {
    is_storing_base_ = false;
    bytes_at_next_base_ = bytes_at_base_after(describe(base_), settings_);
    if (stored) {
      marks_.base = to_json(describe(base_));
      if (!marks_.head) marks_.head = to_json(head_);
    }
    done(stored);
  };
  send_next_chunk(base_);
}

Subscription Term::transact(Update update, Done done) {
  if (is_lost_) return {};
  update.expected[layout_.leader()] = marks_.leader;
  return insist(executor_, etcd_, std::move(update), [this, done = std::move(done)](const Conclusion& end) {
    if (is_lost_) return;
    if (end.kind == Conclusion::Kind::lost) return lose(end.why);
    done(end.kind == Conclusion::Kind::made ? Status() : end.why);
  });
}

void Term::beat_later() {
  beat_ = executor_.after(settings_.beat_interval, [this] {
    beat_ = transact({.puts = {{layout_.beat(), new_tag(random_)}}}, [this](const Status&) { beat_later(); });
  });
}

void Term::lose(const Error& why) {
  if (!std::exchange(is_lost_, true)) callbacks_.lost(why);
}

}  // namespace berth::replication
