#include "peers/steward.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace berth::peers {
namespace {

using replication::Member;

constexpr Duration quiet_round = 500ms;
constexpr Duration busy_round = 50ms;
constexpr Duration learners_turn = 5min;  // If another waits.
constexpr int smallest_safe_cluster = 3;

}  // namespace

Steward::Steward(const Table& table, replication::EtcdMember& etcd)
    : table_(table), etcd_(etcd), began_(table.executor.now()), end_of_errands_([this] {
        for (const std::weak_ptr<Subscription>& errand : errands_) {
          if (const auto step = errand.lock()) *step = {};
        }
      }) {
  look_after(0s);
}

void Steward::set_in_charge(bool is_in_charge) {
  if (std::exchange(is_in_charge_, is_in_charge) != is_in_charge) look_after(0s);
}

// Each call's callback holds the errand's place, so the errand lasts until its last call is answered.
void Steward::with_current_members(
    std::function<void(const Status&, const std::shared_ptr<Subscription>&)> then) {
  const auto step = std::make_shared<Subscription>();
  std::erase_if(errands_, [](const auto& errand) { return errand.expired(); });
  errands_.push_back(step);
  const auto list = [this, step, then = std::move(then)](const Result<replication::Page>& current) {
    if (!current) return then(current.error(), step);
    *step = etcd_.members([this, step, then](Result<Members> members) {
      if (members) take(*members);
      then(members ? Status() : members.error(), step);
    });
  };
  *step = etcd_.read({.keys = {table_.settings.prefix}, .is_current = true}, list);
}

void Steward::admit(const std::string& server_id, replication::Answer<Admission> done) {
  with_current_members([this, server_id, done = std::move(done)](const Status& known, const auto& step) {
    if (!known) return done(known.error());
    if (!table_.roster.is_alive(server_id)) return done(failure("the leader cannot reach this server"));
    if (const Status fits = check_newcomer(table_.roster.own(), *table_.roster.find(server_id)); !fits)
      return done(fits.error());
    const Member* member = find(server_id);
    if (member != nullptr && member->is_learner) return done(admission_to(members_));
    const auto learner = std::ranges::find_if(members_, &Member::is_learner);
    const auto admit_after = [this, server_id, done](const Status& removed) {
      removed ? admit(server_id, done) : done(removed.error());
    };
    // It may have forgotten whom it voted for, so it must come back as a new member.
    if (member != nullptr) {
      log::warn("server {} has lost its data, and joins anew", name_of(server_id));
      return remove(server_id, admit_after);
    }
    if (learner != members_.end()) {
      if (table_.executor.now() - learner_since_ < learners_turn)
        return done(failure("another server is joining"));
      log::warn("server {} has not caught up, and gives way to another", name_of(learner->server_id));
      return remove(learner->server_id, admit_after);
    }
    *step = etcd_.add_learner(server_id, [this, server_id, done, step](const Result<Members>& members) {
      if (!members) return done(members.error());
      log::info("admitted server {}", name_of(server_id));
      look_after(0s);
      done(admission_to(*members));
    });
  });
}

Result<Admission> Steward::admission_to(const Members& members) const {
  Result<Admission> admission = admission_from(table_);
  if (!admission) return admission;
  for (const Member& member : members) {
    admission->members.push_back(member.server_id);
  }
  return admission;
}

void Steward::inquire(const std::string& server_id, replication::Answer<Finding> done) {
  with_current_members([this, server_id, done = std::move(done)](const Status& known, const auto&) {
    known ? done(Finding{.is_removed = find(server_id) == nullptr}) : done(known.error());
  });
}

// Two removals that are each safe may not be so together.
void Steward::remove(const std::string& server_id, Done done) {
  const std::string context = "cannot remove server " + name_of(server_id);
  if (std::exchange(is_removing_, true))
    return done(make_error(ErrorKind::unavailable, "{}: another is being removed", context));
  const auto finish = [this, done = std::move(done), context](const Status& removed) {
    is_removing_ = false;
    done(removed ? removed : removed.error().within(context));
  };
  with_current_members([this, server_id, finish](const Status& known, const auto& step) {
    const Member* member = find(server_id);
    if (!known || member == nullptr) return finish(known);
    if (const Status safe = check_removal(voters(), server_id); !safe) return finish(safe);
    *step = etcd_.remove(member->id, [this, server_id, finish, step](const Status& removed) {
      if (removed) {
        log::info("removed server {} from the cluster", name_of(server_id));
        Members rest = members_;
        std::erase_if(rest, [&](const Member& one) { return one.server_id == server_id; });
        take(std::move(rest));
      }
      finish(removed);
    });
  });
}

void Steward::look_after(Duration pause) {
  round_ = table_.executor.after(pause, [this] {
    round_ = etcd_.members([this](Result<Members> members) {
      if (!members) return look_after(quiet_round);
      take(*std::move(members));
      appoint();
    });
  });
}

void Steward::take(Members members) {
  if (std::ranges::none_of(members_, &Member::is_learner)) learner_since_ = table_.executor.now();
  if (members == members_) return;
  members_ = std::move(members);
  table_.changed();
}

void Steward::appoint() {
  const Settings& settings = table_.settings;
  const int expected = settings.card.expect > 1 ? settings.card.expect : table_.record.charter.size;
  const int enough = std::max({expected, settings.least_servers, smallest_safe_cluster});
  const std::optional<Appointment> next =
      next_appointment(voters(), settings.removes_dead_servers ? std::optional(enough) : std::nullopt);
  if (!is_in_charge_ || !next) return look_after(quiet_round);

  const std::string name = name_of(next->member.server_id);
  if (next->kind == Appointment::Kind::remove) {
    log::warn("removing server {}: {}", name, next->reason);
    return remove(next->member.server_id,
                  [this](const Status& removed) { look_after(removed ? 0s : quiet_round); });
  }
  round_ = etcd_.promote(next->member.id, [this, name](const Status& promoted) {
    if (promoted) log::info("server {} has caught up, and votes", name);
    look_after(promoted ? 0s : busy_round);
  });
}

std::vector<Voter> Steward::voters() const {
  return voters_of(members_, table_.roster.own(), table_.roster.peers(), table_.executor.now() - began_);
}

const Member* Steward::find(const std::string& server_id) const {
  const auto member = std::ranges::find(members_, server_id, &Member::server_id);
  return member == members_.end() ? nullptr : &*member;
}

std::string Steward::name_of(const std::string& server_id) const {
  const Card* card = server_id == table_.record.id ? &table_.roster.own() : table_.roster.find(server_id);
  return quote(card != nullptr && !card->name.empty() ? card->name : server_id);
}

}  // namespace berth::peers
