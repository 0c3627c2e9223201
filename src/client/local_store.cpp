#include "client/local_store.hpp"

#include <iterator>
#include <set>

#include "base/log.hpp"
#include "base/random.hpp"

namespace berth::client {
namespace {

constexpr std::string_view node_table = "client_node";
constexpr std::string_view jobs_table = "client_jobs";
constexpr std::string_view allocations_table = "client_allocations";
constexpr std::string_view states_table = "client_allocation_states";

constexpr std::string_view mounts_table = "client_mounts";
constexpr const char* format_key = "format";
constexpr const char* identity_key = "identity";
constexpr const char* meta_key = "dynamic_meta";
constexpr const char* contact_key = "last_contact";
constexpr const char* lease_key = "lease";
constexpr const char* duties_key = "duties";

constexpr Duration save_retry_pause = 500ms;

// A namespace's name has no slash.
std::string job_key(const Allocation& alloc) {
  return fmt::format("{}/{}/{}", alloc.job_spec_index, alloc.namespace_, alloc.job_id);
}

template <class T>
std::function<std::string()> encoded(Ref<T> value) {
  return [value = std::move(value)] { return to_json(*value, JsonStyle::stored); };
}

template <class T>
std::optional<T> decoded(std::string_view table, std::string_view key, std::string_view text) {
  Result<T> value = from_json<T>(text);
  if (value) return *std::move(value);
  // The decoder's message may quote the record, which may hold secrets.
  log::error("client: the record {} in {} is damaged and is passed over", quote(key), table);
  return std::nullopt;
}

}  // namespace

Result<LocalStore::Contents> LocalStore::load() {
  if (const Status loaded = load_node(); !loaded) return loaded.error();
  if (const Status loaded = load_jobs(); !loaded) return loaded.error();
  Result<Contents> contents = load_allocations();
  if (!contents) return contents;
  if (const Status loaded = load_mounts(contents->mounts); !loaded) return loaded.error();
  std::erase_if(jobs_, [&](const auto& entry) {
    if (entry.second.users == 0) write(jobs_table, entry.first, nullptr);
    return entry.second.users == 0;
  });
  return contents;
}

Status LocalStore::load_node() {
  std::map<std::string, std::string> values;
  Status status = storage_.load(node_table, [&](std::string_view key, std::string_view value) {
    values.emplace(key, value);
    return Status();
  });
  if (!status) return status;

  const int64_t format = parse_integer(values[format_key]).value_or(0);
  if (format > format_version) {
    return failure("the client's state has format {}, and this Berth reads up to {}; run a newer Berth",
                   format, format_version);
  }
  if (format < format_version) write(node_table, format_key, [] { return std::to_string(format_version); });
  if (values.contains(identity_key)) {
    identity_ = decoded<Identity>(node_table, identity_key, values[identity_key]).value_or(Identity());
  }
  if (values.contains(meta_key)) {
    dynamic_meta_ = decoded<MetaChanges>(node_table, meta_key, values[meta_key]).value_or(MetaChanges());
  }
  if (values.contains(contact_key)) {
    last_contact_ = decoded<Timestamp>(node_table, contact_key, values[contact_key]).value_or(Timestamp());
  }
  if (values.contains(lease_key)) {
    lease_ =
        decoded<HeldLease>(node_table, lease_key, values[lease_key]).value_or(HeldLease{.is_lost = true});
  }
  if (values.contains(duties_key)) {
    duties_ = decoded<HeldDuties>(node_table, duties_key, values[duties_key]).value_or(HeldDuties());
  }
  identity_.node_id.empty() ? recover_identity() : back_up_identity();
  return {};
}

void LocalStore::recover_identity() {
  const std::optional<NodeCredentials> kept = backup_ != nullptr ? backup_->load() : std::nullopt;
  if (!kept) return;
  log::error("client: the stored state of node {} is lost; its old tasks are ended and reported as failed",
             short_id(kept->node_id));
  save_identity({.node_id = kept->node_id,
                 .secret_id = kept->secret_id,
                 .cluster_id = kept->cluster_id,
                 .has_lost_records = true});
}

void LocalStore::back_up_identity() {
  if (backup_ == nullptr) return;
  const Status saved = backup_->save({identity_.node_id, identity_.secret_id, identity_.cluster_id});
  if (saved) return;
  log::warn("client: if its state is ever damaged, this node will join as a new one: {}",
            saved.error().message);
}

Status LocalStore::load_jobs() {
  return storage_.load(jobs_table, [&](std::string_view key, std::string_view text) {
    KeptJob& kept = jobs_[std::string(key)];
    if (std::optional<Job> job = decoded<Job>(jobs_table, key, text)) kept.job = share(*std::move(job));
    return Status();
  });
}

Result<LocalStore::Contents> LocalStore::load_allocations() {
  std::set<std::string> unusable;
  std::map<std::string, AllocState, std::less<>> states;
  Status status = storage_.load(states_table, [&](std::string_view id, std::string_view text) {
    unusable.emplace(id);
    if (auto state = decoded<AllocState>(states_table, id, text)) states.emplace(id, *std::move(state));
    return Status();
  });
  if (!status) return status.error();

  Contents contents;
  status = storage_.load(allocations_table, [&](std::string_view id, std::string_view text) {
    unusable.emplace(id);
    std::optional<Allocation> alloc = decoded<Allocation>(allocations_table, id, text);
    const auto state = states.find(id);
    if (!alloc || alloc->id != id || state == states.end()) return Status();
    KeptJob& kept = jobs_[job_key(*alloc)];
    alloc->job = kept.job;
    if (!fits(state->second, *alloc)) return Status();

    ++kept.users;
    job_key_of_[alloc->id] = job_key(*alloc);
    unusable.erase(alloc->id);
    contents.allocations.push_back({share(*std::move(alloc)), std::move(state->second)});
    return Status();
  });
  if (!status) return status.error();
  contents.damaged.assign(unusable.begin(), unusable.end());
  return contents;
}

// A damaged record is made anew from the server's grant and the directories on the machine.
Status LocalStore::load_mounts(std::vector<volumes::MountRecord>& records) {
  return storage_.load(mounts_table, [&](std::string_view id, std::string_view text) {
    std::optional<volumes::MountRecord> record = decoded<volumes::MountRecord>(mounts_table, id, text);
    const bool is_sound =
        record && record->attachment_id == id && !record->publications.empty() &&
        (!record->unanswered || record->publications.contains(record->unanswered->claim_id));
    is_sound ? records.push_back(*std::move(record)) : erase_mounts(std::string(id));
    return Status();
  });
}

void LocalStore::save_identity(Identity identity) {
  const bool is_news = identity.node_id != identity_.node_id || identity.cluster_id != identity_.cluster_id;
  identity_ = std::move(identity);
  if (is_news) back_up_identity();
  write(node_table, identity_key, encoded(share(identity_)));
}

void LocalStore::note_records_restored() {
  if (std::exchange(identity_.has_lost_records, false)) save_identity(identity_);
}

void LocalStore::save_dynamic_meta(MetaChanges meta) {
  dynamic_meta_ = std::move(meta);
  write(node_table, meta_key, encoded(share(dynamic_meta_)));
}

void LocalStore::save_last_contact(Timestamp time) {
  last_contact_ = time;
  write(node_table, contact_key, encoded(share(time)));
}

void LocalStore::save_lease(HeldLease lease) {
  lease_ = std::move(lease);
  write(node_table, lease_key, encoded(share(lease_)));
}

void LocalStore::save_duties(HeldDuties duties) {
  duties_ = std::move(duties);
  write(node_table, duties_key, encoded(share(duties_)));
}

Ref<Allocation> LocalStore::save_allocation(Allocation alloc) {
  const std::string key = job_key(alloc);
  KeptJob& kept = jobs_[key];
  if (kept.users++ == 0) {
    kept.job = alloc.job;
    write(jobs_table, key, encoded(kept.job));
  }
  release_job(alloc.id);
  job_key_of_[alloc.id] = key;

  alloc.job = kept.job;
  alloc.metrics.reset();
  alloc.task_states.reset();
  Ref<Allocation> shared = share(std::move(alloc));
  write(allocations_table, shared->id, encoded(shared));
  return shared;
}

void LocalStore::save_state(const std::string& alloc_id, Ref<AllocState> state) {
  write(states_table, alloc_id, encoded(std::move(state)));
}

void LocalStore::erase(const std::string& alloc_id) {
  release_job(alloc_id);
  write(allocations_table, alloc_id, nullptr);
  write(states_table, alloc_id, nullptr);
}

void LocalStore::save_mounts(const volumes::MountRecord& record) {
  write(mounts_table, record.attachment_id, encoded(share(record)));
}

void LocalStore::erase_mounts(const std::string& attachment_id) {
  write(mounts_table, attachment_id, nullptr);
}

void LocalStore::release_job(const std::string& alloc_id) {
  const auto used = job_key_of_.extract(alloc_id);
  if (used.empty() || --jobs_.at(used.mapped()).users > 0) return;
  jobs_.erase(used.mapped());
  write(jobs_table, used.mapped(), nullptr);
}

void LocalStore::when_durable(std::function<void()> callback) {
  next_.waiting.push_back(std::move(callback));
  schedule();
}

void LocalStore::write(std::string_view table, const std::string& key, std::function<std::string()> value) {
  next_.writes[{std::string(table), key}] = std::move(value);
  schedule();
}

void LocalStore::schedule() {
  if (!std::exchange(busy_, true)) executor_.post(lifetime_.guard([this] { commit(); }));
}

void LocalStore::commit() {
  Batch batch = std::exchange(next_, {});
  if (batch.writes.empty()) return on_committed(std::move(batch), {});
  std::vector<StorageWrite> writes;
  writes.reserve(batch.writes.size());
  for (const auto& [where, value] : batch.writes) {
    writes.push_back({where.first, where.second, value});
  }
  storage_.commit(std::move(writes), lifetime_.guard([this, batch = std::move(batch)](Status status) mutable {
    on_committed(std::move(batch), std::move(status));
  }));
}

void LocalStore::on_committed(Batch batch, Status status) {
  const Status before = std::exchange(condition_, std::move(status));
  if (condition_) {
    if (!before) log::info("client: the node's state can be saved again");
    for (const auto& callback : batch.waiting) {
      callback();
    }
    busy_ = false;
    if (!next_.writes.empty() || !next_.waiting.empty()) schedule();
    return;
  }

  if (before || before.error() != condition_.error()) {
    log::error("client: cannot save the node's state, so no task starts and no change is reported: {}",
               condition_.error().message);
  }
  next_.writes.merge(batch.writes);  // A later value of a key stays.
  next_.waiting.insert(next_.waiting.begin(), std::make_move_iterator(batch.waiting.begin()),
                       std::make_move_iterator(batch.waiting.end()));
  timer_ = executor_.after(save_retry_pause, [this] { commit(); });
  if (on_failure_) on_failure_();
}

}  // namespace berth::client
