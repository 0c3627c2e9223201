#include "cni/attachment.hpp"

#include <memory>
#include <utility>

#include "base/log.hpp"
#include "base/random.hpp"
#include "cni/name_files.hpp"
#include "cni/namespaces.hpp"
#include "cni/rules.hpp"
#include "host/remove_tree.hpp"

namespace berth::cni {
namespace {

constexpr size_t most_at_once = 4;

Error plugin_failure(const Plugin& plugin, const Result<host::ProgramEnd>& end) {
  return failure("the CNI plugin {} failed: {}", quote(plugin.type),
                 end ? plugin_problem(*end) : end.error().message);
}

}  // namespace

Attachment::Attachment(Site& site, std::string alloc_id)
    : site_(site),
      alloc_id_(std::move(alloc_id)),
      directory_(site.options.state_dir + "/" + alloc_id_),
      namespace_path_(site.options.namespace_dir + "/" + alloc_id_),
      programs_(site.executor, site.poller) {}

void Attachment::join(client::NetworkRequest request,
                      std::function<void(Result<client::JoinedNetwork>)> done) {
  request_ = std::move(request);
  done_ = [this, done = std::move(done)](const Status& status) {
    status ? done(std::move(joined_)) : done(status.error());
  };
  if (request_.mode == "host") return describe();
  inspect([this] {
    if (!record_) return set_up();
    if (record_->progress.complete && has_namespace_) return describe();
    tear_down([this] { set_up(); });
  });
}

void Attachment::remove(Done done) {
  done_ = std::move(done);
  inspect([this] {
    const Next removed = [this] { end({}); };
    record_ ? tear_down(removed) : erase(removed);
  });
}

void Attachment::step(std::function<Status()> blocking_work, Next next) {
  compute(site_.executor, std::move(blocking_work),
          lifetime_.guard(
              [this, next = std::move(next)](const Status& status) { status ? next() : end(status); }));
}

void Attachment::inspect(Next next) {
  const auto look = [directory = directory_, path = namespace_path_, boot_id = site_.options.boot_id] {
    return std::pair(load_record(directory, boot_id), is_namespace(path));
  };
  compute(site_.executor, look, lifetime_.guard([this, next = std::move(next)](auto found) {
    if (!found.first) return end(found.first.error());
    record_ = *std::move(found.first);
    has_namespace_ = found.second;
    if (!record_ || record_->progress.complete) return next();
    outwait_plugins(site_.executor.now() + program_timeout, next);
  }));
}

// A plugin outlives an agent that is killed. Were it undone before it has finished, its last steps would
// stay.
void Attachment::outwait_plugins(Instant deadline, Next next) {
  const auto look = [id = alloc_id_] { return has_live_plugin(id); };
  compute(site_.executor, look, lifetime_.guard([this, deadline, next = std::move(next)](bool lives) {
    if (!lives || site_.executor.now() >= deadline) return next();
    pause_ = site_.executor.after(200ms, [this, deadline, next] { outwait_plugins(deadline, next); });
  }));
}

// The standard plugins fail when several make a network's shared chains at once, so the first goes alone.
void Attachment::take_network_turn(Next next) {
  if (network_turn_) return next();
  const std::string& name = record_->intent.network.name;
  const auto begin = [this, next = std::move(next)](Turns::Turn turn) {
    network_turn_ = std::move(turn);
    next();
  };
  site_.network_turns.take(name, lifetime_.guard(begin),
                           site_.proven_networks.contains(name) ? most_at_once : 1);
}

void Attachment::run_plugin(const char* command, const Plugin& plugin, host::ProgramCallback done) {
  const std::string path = find_program(site_.options.plugin_path, plugin.type);
  if (path.empty()) return done(not_found("it is not in client.cni_path ({})", site_.options.plugin_path));
  const Intent& intent = record_->intent;
  const StringMap env{{"CNI_COMMAND", command},
                      {"CNI_CONTAINERID", alloc_id_},
                      {"CNI_NETNS", has_namespace_ ? namespace_path_ : ""},
                      {"CNI_IFNAME", std::string(interface_name)},
                      {"CNI_ARGS", intent.args},
                      {"CNI_PATH", site_.options.plugin_path}};
  programs_.run({path}, env, plugin_input(intent.network, plugin, intent.ports, record_->progress.result),
                std::move(done));
}

void Attachment::save(Next next) {
  step([directory = directory_, progress = record_->progress] { return save_progress(directory, progress); },
       std::move(next));
}

void Attachment::set_up() {
  const auto network = site_.catalog.find(request_.mode);
  if (network == site_.catalog.end()) {
    return end(failure("this node no longer offers the network {}", quote(request_.mode)));
  }
  record_ = Record{.intent = {.network = network->second,
                              .ports = request_.ports,
                              .args = format_args(request_.plugin_args)},
                   .progress = {.boot_id = site_.options.boot_id}};
  const auto begin = [directory = directory_, path = namespace_path_, record = *record_] {
    Status status = save_intent(directory, record.intent);
    if (status) status = save_progress(directory, record.progress);
    return status ? make_namespace(path) : status;
  };
  step(begin, [this] {
    has_namespace_ = true;
    take_network_turn([this] { add_next(); });
  });
}

void Attachment::add_next() {
  Progress& progress = record_->progress;
  if (progress.plugins_begun == record_->intent.network.plugins.size()) return finish_set_up();
  const Plugin& plugin = record_->intent.network.plugins[progress.plugins_begun++];
  const auto added = [this, &plugin, &progress](const Result<host::ProgramEnd>& end) {
    if (!end || !end->succeeded()) {
      progress.last_refused = true;
      return give_up(plugin_failure(plugin, end));
    }
    if (trim(end->output).empty()) return add_next();
    const Result<RawJson> result = from_json<RawJson>(end->output);
    const Result<AllocNetworkStatus> status = result ? parse_result(*result) : result.error();
    if (!status) {
      return give_up(
          failure("the CNI plugin {} gave no result: {}", quote(plugin.type), status.error().message));
    }
    progress.result = *result;
    add_next();
  };
  save([this, &plugin, added] { run_plugin("ADD", plugin, added); });
}

void Attachment::give_up(const Error& why) {
  cause_ = why;
  tear_down([this] { end({}); });
}

void Attachment::finish_set_up() {
  const auto complete = [this](const Status& admitted) {
    if (!admitted) return give_up(admitted.error());
    site_.proven_networks.insert(record_->intent.network.name);
    network_turn_.reset();
    record_->progress.complete = true;
    save([this] { describe(); });
  };
  if (request_.mode != "bridge") return complete({});
  admit_bridge_traffic(programs_, site_.options.bridge, complete);
}

void Attachment::describe() {
  const auto joined = std::make_shared<client::JoinedNetwork>();
  if (record_) {
    Result<AllocNetworkStatus> status = parse_result(record_->progress.result);
    if (!status) return end(status.error());
    *joined = {.namespace_path = namespace_path_, .status = *std::move(status)};
  }
  step([directory = directory_, request = request_,
        joined] { return write_name_files(directory, request, *joined); },
       [this, joined] {
         joined_ = *joined;
         end({});
       });
}

void Attachment::tear_down(Next next) {
  const bool is_intact = std::exchange(record_->progress.complete, false) && has_namespace_;
  const Next deleted = [this, is_intact, next = std::move(next)] {
    if (is_intact) return erase(next);
    sweep_rules(programs_, alloc_id_,
                [this, next](const Status& swept) { swept ? erase(next) : end(swept); });
  };
  take_network_turn([this, deleted] { delete_last(deleted); });
}

// Each DEL is recorded before the next. The firewall plugin goes by address, so it must not be asked again
// once an earlier plugin has given that address back.
void Attachment::delete_last(Next next) {
  Progress& progress = record_->progress;
  if (progress.plugins_begun == 0) return next();
  const Plugin& plugin = record_->intent.network.plugins[progress.plugins_begun - 1];
  const auto deleted = [this, &plugin, &progress, next](const Result<host::ProgramEnd>& outcome) {
    if ((!outcome || !outcome->succeeded()) && !progress.last_refused) {
      return end(plugin_failure(plugin, outcome));
    }
    --progress.plugins_begun;
    progress.last_refused = false;
    delete_last(next);
  };
  save([this, &plugin, deleted] { run_plugin("DEL", plugin, deleted); });
}

void Attachment::erase(Next next) {
  network_turn_.reset();
  const auto work = [parent = site_.options.state_dir, id = alloc_id_,
                     path = record_ ? namespace_path_ : std::string()] {
    const Status removed = path.empty() ? Status() : remove_namespace(path);
    return removed ? host::remove_tree(parent, id) : removed;
  };
  step(work, std::move(next));
}

void Attachment::end(const Status& status) {
  network_turn_.reset();
  if (cause_ && !status) {
    log::warn("cannot undo the network of allocation {} yet: {}", short_id(alloc_id_),
              status.error().message);
  }
  done_(cause_ ? Status(*cause_) : status);
}

}  // namespace berth::cni
