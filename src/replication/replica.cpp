#include "replication/replica.hpp"

#include "base/log.hpp"

namespace berth::replication {
namespace {

constexpr Duration review_interval = 100ms;
constexpr Duration bid_patience = 1s;

}  // namespace

Replica::Replica(Executor& executor, Random& random, KeyValue& etcd, Settings settings, Callbacks callbacks)
    : executor_(executor),
      random_(random),
      etcd_(etcd),
      settings_(std::move(settings)),
      layout_(settings_.prefix),
      callbacks_(std::move(callbacks)) {
  begin_reading(std::nullopt);
}

void Replica::set_standing(Standing standing) {
  if (is_retired_ || standing == standing_) return;
  // A leader cannot be blamed for what this server could not hear.
  if (std::exchange(standing_, standing) == Standing::cut_off) last_sign_ = executor_.now();
  if (!term_) return review();
  if (standing == Standing::cut_off)
    end_term({ErrorKind::unavailable, "it cannot reach a majority of the servers"});
}

void Replica::retire() {
  is_retired_ = true;
  if (term_) end_term({ErrorKind::unavailable, "it is stopping"});
}

bool Replica::is_log_empty() const {
  const std::optional<Marks> marks = reader_ ? reader_->marks() : std::nullopt;
  return marks && !marks->head;
}

void Replica::begin_reading(std::optional<Position> taken) {
  tag_ = new_tag(random_);
  last_sign_ = executor_.now();
  Reader::Callbacks callbacks{
      .adopt =
          [this](const Chunks& base) { return callbacks_.adopt(unpack(base, settings_.format_version)); },
      .follow =
          [this](const Chunks& entry) { return callbacks_.follow(unpack(entry, settings_.format_version)); },
      .moved =
          [this] {
            last_sign_ = executor_.now();
            review_ = executor_.after(0s, [this] { review(); });
          }};
  reader_.emplace(executor_, etcd_, layout_, std::move(taken), std::move(callbacks));
  review_ = executor_.after(review_interval, [this] { review(); });
}

void Replica::review() {
  if (!reader_) return;
  review_ = executor_.after(review_interval, [this] { review(); });
  const std::optional<Marks> marks = reader_->marks();
  if (!has_state_ && marks && reader_->taken()) {
    has_state_ = true;
    callbacks_.changed();
  }
  if (!marks || standing_ == Standing::cut_off) return announce(std::nullopt);

  const auto claim = parse_mark<Claim>(marks->leader);
  if (claim.tag == tag_ && !is_retired_) return begin_term();
  const bool is_at_work = marks->head && claim.server_id != settings_.server_id &&
                          (silence() < settings_.patience || callbacks_.claims_to_lead(claim.server_id));
  announce(is_at_work ? std::optional(claim) : std::nullopt);
  if (should_bid(*marks)) bid(*marks);
}

bool Replica::should_bid(const Marks& marks) const {
  if (is_retired_ || executor_.now() < next_bid_) return false;
  const bool is_silent = silence() >= settings_.patience;
  const bool was_own = parse_mark<Claim>(marks.leader).server_id == settings_.server_id;
  if (!marks.head) return (!marks.leader || was_own || is_silent) && callbacks_.may_found();
  return standing_ == Standing::favoured || was_own || is_silent;
}

void Replica::bid(const Marks& marks) {
  const Claim claim{settings_.server_id, parse_mark<Claim>(marks.leader).term + 1, tag_};
  Update update{.expected = {{layout_.leader(), marks.leader}}, .puts = {{layout_.leader(), to_json(claim)}}};
  // The silence may have been this server's own, if it stood still.
  if (standing_ != Standing::favoured) {
    update.expected[layout_.head()] = marks.head;
    update.expected[layout_.beat()] = marks.beat;
  }
  next_bid_ = executor_.now() + bid_patience;
  bid_ = etcd_.update(update, settings_.patience, [](const Result<Verdict>& verdict) {
    if (!verdict) log::debug("a bid for leadership failed: {}", verdict.error().message);
  });
}

void Replica::begin_term() {
  const Marks marks = reader_->marks().value_or(Marks());
  reader_.reset();
  const auto lost = [this](const Error& why) {
    change_ = executor_.after(0s, [this, why] { end_term(why); });
  };
  term_.emplace(executor_, random_, etcd_, settings_, marks, Term::Callbacks{callbacks_.base, lost});
  const auto serve = [this, &term = *term_, claim = parse_mark<Claim>(marks.leader)] {
    log::info("this server leads the cluster, in term {}", claim.term);
    has_state_ = true;
    is_serving_ = true;
    callbacks_.lead(term);
    announce(claim);
  };
  marks.head ? serve() : term_->found(serve);
}

// Callers are turned away before the state is rolled back, so that none takes it for the current one.
void Replica::end_term(const Error& why) {
  if (!term_) return;
  change_ = {};
  std::optional<Position> taken;
  if (std::exchange(is_serving_, false)) {
    log::warn("this server no longer leads the cluster: {}", why.message);
    taken = term_->position();
    announce(std::nullopt);
    callbacks_.stand_down(why);
  } else {
    log::warn("the cluster's state could not be written to etcd: {}", why.message);
  }
  term_.reset();
  standing_ = Standing::cut_off;  // What it was is out of date.
  begin_reading(std::move(taken));
}

void Replica::announce(std::optional<Claim> leader) {
  if (leader == leader_) return;
  leader_ = std::move(leader);
  callbacks_.changed();
}

}  // namespace berth::replication
