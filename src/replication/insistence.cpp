#include "replication/insistence.hpp"

#include <memory>

namespace berth::replication {
namespace {

// etcd forgets a proposal when its own leader changes, and says so only after seconds. So the first wait is
// short. Later ones are longer, for a disk that is merely slow.
constexpr Duration first_patience = 1s;
constexpr Duration most_insistence = 7s;
constexpr Duration pause_between_attempts = 50ms;

class Insistence {
 public:
  Insistence(Executor& executor, KeyValue& etcd, Update update, std::function<void(Conclusion)> done)
      : executor_(executor), etcd_(etcd), update_(std::move(update)), done_(std::move(done)) {
    attempt();
  }

 private:
  using enum Conclusion::Kind;

  void attempt() {
    const Duration spent = executor_.now() - began_;
    const Duration patience = std::min(first_patience + spent, most_insistence - spent);
    step_ = etcd_.update(update_, patience, [this](const Result<Verdict>& verdict) {
      if (verdict) return verdict->is_applied ? finish({made}) : judge(verdict->found);
      if (verdict.error().kind != ErrorKind::unavailable) return verify_refusal(verdict.error());
      may_be_under_way_ = true;
      if (executor_.now() - began_ >= most_insistence - first_patience)
        return finish({lost, verdict.error()});
      step_ = executor_.after(pause_between_attempts, [this] { attempt(); });
    });
  }

  // etcd applies the transaction that exceeds its quota, and then reports it as failed.
  void verify_refusal(const Error& refusal) {
    step_ = etcd_.update({update_.expected}, first_patience, [this, refusal](const Result<Verdict>& verdict) {
      if (verdict && !verdict->is_applied) return judge(verdict->found);
      finish({verdict && !may_be_under_way_ ? refused : lost, refusal});
    });
  }

  // What it expected is not there. That may be the work of an earlier attempt.
  void judge(const Values& found) {
    Values after = update_.expected;
    for (const Pair& put : update_.puts) {
      if (after.contains(put.key)) after[put.key] = put.value;
    }
    found == after ? finish({made})
                   : finish({lost, {ErrorKind::unavailable, "another server has taken over"}});
  }

  void finish(Conclusion conclusion) { std::exchange(done_, nullptr)(std::move(conclusion)); }

  Executor& executor_;
  KeyValue& etcd_;
  Update update_;
  std::function<void(Conclusion)> done_;
  Instant began_ = executor_.now();
  bool may_be_under_way_ = false;
  Subscription step_;
};

}  // namespace

Subscription insist(Executor& executor, KeyValue& etcd, Update update, std::function<void(Conclusion)> done) {
  auto insistence = std::make_shared<Insistence>(executor, etcd, std::move(update), std::move(done));
  return Subscription([insistence]() mutable { insistence.reset(); });
}

}  // namespace berth::replication
