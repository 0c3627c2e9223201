#include "client/plugin_run.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/random.hpp"
#include "client/last_words.hpp"
#include "client/task_events.hpp"

namespace berth::client {
namespace {

constexpr Duration first_probe_pause = 10ms;
constexpr Duration longest_probe_pause = 500ms;  // So a plugin that is ready is noticed within a second.
constexpr Duration pause_while_ready = 5s;

// A plugin that was ready may be busy, so it is given this many probes more.
constexpr int tolerated_setbacks = 2;

// One whose health_timeout ran out while no agent was looking still gets to answer.
constexpr Duration least_time_to_answer = 2s;

// Each new description is sent to the servers and stored, so they come ever more rarely.
constexpr Duration first_description_life = 1s;
constexpr Duration longest_description_life = 1min;

}  // namespace

PluginRun::PluginRun(Executor& executor, PluginSites& sites, std::shared_ptr<PluginLine> line,
                     Subject subject, Callbacks callbacks)
    : executor_(executor),
      sites_(sites),
      line_(std::move(line)),
      subject_(std::move(subject)),
      callbacks_(std::move(callbacks)),
      calls_(std::make_shared<OrderedCalls>(executor, line_)),
      info_{.plugin_id = subject_.config.id,
            .alloc_id = subject_.alloc_id,
            .instance = subject_.run_id,
            .update_time = executor.wall_time()} {
  info_.health_description = summary();
  if (std::optional<CsiInfo> known = sites_.recall(subject_.run_id)) info_ = *std::move(known);
}

void PluginRun::begin(Timestamp started_at) {
  if (stage_ != Stage::preparing) return;
  stage_ = Stage::running;
  if (!was_ever_ready()) {
    const Duration age = std::max<Duration>(executor_.wall_time() - started_at, 0s);
    const Duration left = subject_.config.health_timeout - age;
    const Duration least = std::min(least_time_to_answer, subject_.config.health_timeout);
    deadline_ = executor_.after(std::max(left, least), [this] { give_up(); });
    if (info_.state == CsiPluginState::starting) info_.update_time = started_at;
  }
  if (!info_.healthy) describe_trouble_after(first_description_life);
  examine();
}

void PluginRun::end() {
  if (std::exchange(stage_, Stage::ended) == Stage::ended) return;
  interview_.reset();
  next_examination_ = {};
  deadline_ = {};
  calls_->close();
  trouble_ = "its task has exited, and waits to be restarted";
  enter(CsiPluginState::broken);
}

void PluginRun::examine() {
  // A plugin that has not been ready may yet make another socket.
  if (socket_.empty() || !was_ever_ready()) {
    const std::string before = std::exchange(socket_, sites_.find_socket(subject_.run_id));
    if (socket_.empty()) {
      const std::string text =
          fmt::format("it has no socket in its mount_dir {}", quote(subject_.config.mount_dir));
      return note_trouble({.text = text, .is_failure = false});
    }
    if (socket_ != before) calls_->open(sites_.connect(socket_));
  }
  PluginInterview::Questions questions{
      .only_probe = info_.healthy, .roles = roles_of(subject_.config), .node_name = subject_.node_name};
  interview_.emplace(*calls_, std::move(questions),
                     [this](const std::optional<PluginTrouble>& trouble, const CsiInfo& facts) {
                       trouble ? note_trouble(*trouble) : note_ready(facts);
                     });
}

void PluginRun::note_ready(const CsiInfo& facts) {
  setbacks_ = 0;
  deadline_ = {};
  next_examination_ = executor_.after(pause_while_ready, [this] { examine(); });
  if (info_.healthy) return;
  const CsiInfo before = std::exchange(info_, facts);
  info_.plugin_id = before.plugin_id;
  info_.alloc_id = before.alloc_id;
  info_.instance = before.instance;
  enter(CsiPluginState::ready);
}

void PluginRun::note_trouble(const PluginTrouble& trouble) {
  ++setbacks_;
  next_examination_ = executor_.after(pause(), [this] { examine(); });
  if (info_.healthy && setbacks_ <= tolerated_setbacks) return;
  trouble_ = trouble.text;
  const bool is_broken = trouble.is_failure || was_ever_ready();
  const CsiPluginState state = is_broken ? CsiPluginState::broken : CsiPluginState::starting;
  if (state != info_.state) enter(state);
}

Duration PluginRun::pause() const {
  if (was_ever_ready() || info_.state == CsiPluginState::broken) return longest_probe_pause;
  return std::min(first_probe_pause + setbacks_ * 2ms, longest_probe_pause);
}

void PluginRun::enter(CsiPluginState state) {
  info_.state = state;
  info_.healthy = state == CsiPluginState::ready;
  info_.update_time = executor_.wall_time();
  if (!has_ended()) {
    log::info("client: CSI plugin {} of allocation {} is {}", quote(info_.plugin_id),
              short_id(info_.alloc_id), to_string(state));
  }
  next_description_ = {};
  if (!info_.healthy) describe_trouble_after(first_description_life);
  set_description(info_.healthy ? "healthy" : summary());
}

void PluginRun::describe_trouble_after(Duration delay) {
  next_description_ = executor_.after(delay, [this, delay] {
    if (!has_ended()) describe_trouble_after(std::min(delay * 2, longest_description_life));
    read_last_words([this](const std::string& words) {
      if (!info_.healthy) set_description(summary() + words);
    });
  });
}

void PluginRun::give_up() {
  read_last_words([this](const std::string& words) {
    if (was_ever_ready() || has_ended()) return;
    callbacks_.is_overdue(
        events::plugin_unhealthy(info_.plugin_id, subject_.config.health_timeout, trouble_ + words));
  });
}

std::string PluginRun::summary() const {
  std::string text = fmt::format("{}: {}", to_string(info_.state), trouble_);
  if (was_ever_ready() || has_ended()) return text;
  return fmt::format("{} (health_timeout is {})", text, format_duration(subject_.config.health_timeout));
}

void PluginRun::read_last_words(std::function<void(const std::string&)> done) {
  const auto read = [this, done = std::move(done)](const std::string& output) {
    const std::string words = line_->knows_all_secrets() ? last_words(output, line_->secrets) : "";
    done(words.empty() ? "" : "; its last words: " + words);
  };
  sites_.read_stderr(subject_.alloc_root, subject_.task, lifetime_.guard(read));
}

void PluginRun::set_description(std::string description) {
  if (description == info_.health_description) return;
  info_.health_description = std::move(description);
  if (!has_ended()) sites_.remember(subject_.run_id, info_);
  callbacks_.changed();
}

}  // namespace berth::client
