#include "etcd_cluster.hpp"

#include <algorithm>

namespace berth::sim {
namespace {

using replication::Done;

constexpr Duration raft_tick = 100ms;
constexpr Duration election_timeout = 1s;  // Each member draws its own, up to twice this.
constexpr Duration local_call_time = 1ms;

Error no_answer_from_member() {
  return {ErrorKind::unavailable, "etcd: no answer"};
}

}  // namespace

const replication::Member* EtcdCluster::find(uint64_t id) const {
  const auto found = std::ranges::find(members_, id, &replication::Member::id);
  return found == members_.end() ? nullptr : &*found;
}

// A member that still believes in a leader votes for no other.
bool EtcdCluster::has_majority(const Member& candidate, bool of_leaderless) const {
  const auto backs = [&](const Member* other) {
    return other->votes() && network_.connects(candidate.agent_.host, other->agent_.host) &&
           (!of_leaderless || other->believed_leader_ == 0 || other->believed_leader_ == other->data_.id);
  };
  const auto voters = std::ranges::count(members_, false, &replication::Member::is_learner);
  return candidate.votes() && std::ranges::count_if(running_, backs) > voters / 2;
}

void EtcdCluster::elect() {
  std::vector<Member*> candidates = running_;
  std::erase_if(candidates, [this](const Member* one) {
    return one->believed_leader_ != 0 || !has_majority(*one, true);
  });
  if (candidates.empty()) return;
  leader_ = candidates[dice_.below(candidates.size())];
  chronicle_.note("etcd", "the member on {} is elected", leader_->agent_.host);
}

void EtcdCluster::tick() {
  tick_ = executor_.after(raft_tick, [this] { tick(); });
  if (leader_ != nullptr && !has_majority(*leader_, false)) leader_ = nullptr;
  if (leader_ == nullptr) elect();
  for (Member* member : running_) {
    const bool is_led = leader_ != nullptr && find(member->data_.id) != nullptr &&
                        network_.connects(member->agent_.host, leader_->agent_.host);
    member->follow(is_led ? leader_ : nullptr);
  }
}

EtcdCluster::Member::Member(EtcdCluster& cluster, Endpoint agent, std::string server_id, MemberData& data)
    : cluster_(cluster),
      agent_(std::move(agent)),
      server_id_(std::move(server_id)),
      data_(data),
      client_(cluster.executor_, cluster.store) {
  client_.cut_off_at(data_.revision);
  client_.fate = [this](const replication::Update&) { return cluster_.fate(); };
}

void EtcdCluster::Member::start(const peers::MemberStart& start) {
  Members& all = cluster_.members_;
  if (data_.id == 0 && start.members.size() == 1) {
    if (!all.empty()) return cluster_.chronicle_.violation("{} has founded a second cluster", agent_.host);
    all.push_back({++cluster_.last_id_, server_id_});
    cluster_.tick();
  }
  const auto own = std::ranges::find(all, server_id_, &replication::Member::server_id);
  if (data_.id == 0 && own != all.end()) {
    if (!own->is_learner && all.size() > 1)
      cluster_.chronicle_.violation("{} votes again with no memory of its votes", agent_.host);
    data_ = {own->id, 1, all};
    client_.cut_off_at(data_.revision);
  }
  is_running_ = true;
  cluster_.running_.push_back(this);
}

void EtcdCluster::Member::stop() {
  follow(nullptr);
  is_running_ = false;
  believed_leader_ = 0;
  std::erase(cluster_.running_, this);
  if (cluster_.leader_ == this) cluster_.leader_ = nullptr;
}

void EtcdCluster::Member::follow(const Member* leader) {
  const Instant now = cluster_.executor_.now();
  if (!client_.is_cut_off()) data_.revision = cluster_.store.revision();
  if (leader == nullptr) {
    client_.cut_off();
    if (now >= gives_up_at_) believed_leader_ = 0;
    return;
  }
  if (client_.is_cut_off()) client_.heal();
  data_.members = cluster_.members_;
  believed_leader_ = leader->data_.id;
  gives_up_at_ = now + election_timeout + Duration(cluster_.dice_.below(election_timeout.count()));
}

bool EtcdCluster::Member::votes() const {
  const replication::Member* own = cluster_.find(data_.id);
  return own != nullptr && !own->is_learner;
}

template <class Reply>
Subscription EtcdCluster::Member::answer(std::function<void(Reply)> done, Reply outcome) {
  if (!is_running_) outcome = no_answer_from_member();
  return agent_.process.after(local_call_time, std::bind_front(std::move(done), std::move(outcome)));
}

// The call goes on in the world's time, and its answer waits for the agent.
template <class T, class Call>
Subscription EtcdCluster::Member::relay(replication::Answer<T> done, const Call& call) {
  if (!agent_.process.is_alive()) return {};
  if (!is_running_) return answer<Result<T>>(std::move(done), no_answer_from_member());
  auto step = std::make_shared<Subscription>();
  *step = call([&process = agent_.process, step = step.get(), done = std::move(done)](Result<T> outcome) {
    *step = process.after(0s, std::bind_front(done, std::move(outcome)));
  });
  return Subscription([step]() mutable { step.reset(); });
}

Subscription EtcdCluster::Member::read(const replication::Read& read,
                                       replication::Answer<replication::Page> done) {
  return relay(std::move(done), [&](auto pass_on) { return client_.read(read, std::move(pass_on)); });
}

Subscription EtcdCluster::Member::update(const replication::Update& update, Duration patience,
                                         replication::Answer<replication::Verdict> done) {
  return relay(std::move(done),
               [&](auto pass_on) { return client_.update(update, patience, std::move(pass_on)); });
}

Subscription EtcdCluster::Member::watch(const replication::KeyRange& keys, int64_t revision,
                                        std::function<void(replication::Pair)> put,
                                        std::function<void(Error)> ended) {
  struct Watch {
    Lifetime lifetime;
    Subscription subscription;
  };
  auto watch = std::make_shared<Watch>();
  const auto in_agent = [&](auto callback) {
    return [&process = agent_.process, guarded = watch->lifetime.guard(std::move(callback))](auto news) {
      process.post(std::bind_front(guarded, std::move(news)));
    };
  };
  watch->subscription = client_.watch(keys, revision, in_agent(std::move(put)), in_agent(std::move(ended)));
  return Subscription([watch]() mutable { watch.reset(); });
}

Subscription EtcdCluster::Member::status(replication::Answer<replication::MemberStatus> done) {
  const auto own = std::ranges::find(data_.members, data_.id, &replication::Member::id);
  return answer<Result<replication::MemberStatus>>(
      std::move(done), replication::MemberStatus{.id = data_.id,
                                                 .leader = believed_leader_,
                                                 .is_learner = own == data_.members.end() || own->is_learner,
                                                 .revision = data_.revision});
}

Subscription EtcdCluster::Member::members(replication::Answer<Members> done) {
  return answer<Result<Members>>(std::move(done), client_.is_cut_off() ? data_.members : cluster_.members_);
}

Status EtcdCluster::Member::agree(const std::function<Status()>& change) {
  return client_.is_cut_off() ? no_answer_from_member() : change();
}

Subscription EtcdCluster::Member::add_learner(const std::string& server_id,
                                              replication::Answer<Members> done) {
  Members& all = cluster_.members_;
  const Status added = agree([&]() -> Status {
    if (std::ranges::count(all, server_id, &replication::Member::server_id) > 0)
      return failure("etcd: peer URLs already exist");
    if (std::ranges::any_of(all, &replication::Member::is_learner))
      return failure("etcd: too many learner members in cluster");
    all.push_back({++cluster_.last_id_, server_id, true});
    return {};
  });
  return answer(std::move(done), added ? Result<Members>(all) : added.error());
}

Subscription EtcdCluster::Member::promote(uint64_t member_id, Done done) {
  const auto has_caught_up = [&](const Member* one) {
    return one->data_.id == member_id && !one->client_.is_cut_off();
  };
  const Status promoted = agree([&]() -> Status {
    const auto learner = std::ranges::find(cluster_.members_, member_id, &replication::Member::id);
    if (learner == cluster_.members_.end() || std::ranges::none_of(cluster_.running_, has_caught_up))
      return failure("etcd: can only promote a learner member which is in sync with leader");
    learner->is_learner = false;
    return {};
  });
  return answer(std::move(done), promoted);
}

Subscription EtcdCluster::Member::remove(uint64_t member_id, Done done) {
  const Status removed = agree([&]() -> Status {
    if (std::erase_if(cluster_.members_, [&](const auto& one) { return one.id == member_id; }) == 0)
      return failure("etcd: member not found");
    cluster_.chronicle_.count("a server was removed from etcd");
    return {};
  });
  return answer(std::move(done), removed);
}

Subscription EtcdCluster::Member::compact(int64_t revision, Done done) {
  const Status compacted = agree([&] {
    cluster_.store.compact(revision);
    return Status();
  });
  return answer(std::move(done), compacted);
}

Subscription EtcdCluster::Member::defragment(Done done) {
  return answer(std::move(done), Status());
}

Subscription EtcdCluster::Member::clear_space_alarm(uint64_t /*member_id*/, Done done) {
  return answer(std::move(done), Status());
}

}  // namespace berth::sim
