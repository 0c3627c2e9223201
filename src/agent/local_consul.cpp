#include "agent/local_consul.hpp"

#include <memory>
#include <utility>

#include "agent/supply_settings.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "host/program.hpp"
#include "host/record_files.hpp"
#include "model/consul_rules.hpp"

namespace berth::agent {
namespace {

constexpr Duration leave_time = 3s;
// After a boot Consul may start later than we do. After this long it has been taken off the machine.
constexpr Duration memory_time = 10min;

}  // namespace

Status LocalConsul::open(const Surroundings& around) {
  Result<ConsulOptions> options = consul_options(around.plan, host::agent_environment());
  if (!options) return options.error();
  options_ = *std::move(options);
  if (!options_.is_used()) return {};
  if (!options_.token_file.empty()) {
    const Result<std::string> token = host::read_record(options_.token_file);
    if (!token) return token.error().within("CONSUL_HTTP_TOKEN_FILE");
    options_.connection.credentials.token = trim(*token);
  }
  Result<consul::Api> api = consul::connect(around.loop, options_.connection);
  if (!api) return api.error();
  api_ = *std::move(api);

  const config::AgentConfig& config = around.plan.config();
  const std::string agent = config.name + "@" + to_string(around.plan.addresses.advertised_http);
  own_id_ = consul::digest(config.name + "@" + config.data_dir);
  if (options_.serves_tasks) {
    task_services_.emplace(around.loop, *api_, consul::task_id_prefix, agent);
    auto reader =
        consul::make_reader(around.loop, options_.connection, consul_reader_options(config.client.template_));
    if (!reader) return reader.error();
    reader_ = std::move(*reader);
  }
  if (options_.advertisement) own_services_.emplace(around.loop, *api_, consul::agent_id_prefix, agent);
  return {};
}

void LocalConsul::equip(const Surroundings& around, Node& node, client::Dependencies& dependencies) {
  if (!task_services_) return;
  attributes_.recall(around.plan.config().client.state_dir + "/consul.json", node);
  dependencies.consul = &*task_services_;
  dependencies.consul_reader = reader_.get();
}

void LocalConsul::start(const Surroundings& around, client::Client* client, peers::Council* council) {
  client_ = client;
  if (own_services_) {
    own_services_->offer(own_id_, services_of(*options_.advertisement), {});
    own_services_->start(own_id_);
  }
  if (task_services_)
    forgetting_ = around.loop.after(memory_time, [this] { attributes_.replace(*client_, {}); });
  if (task_services_ || own_services_) {
    presence_.emplace(around.loop, *api_, std::bind_front(&LocalConsul::on_changed, this));
  }
  if (options_.search) {
    search_.emplace(around.loop, *api_, *options_.search,
                    consul::ServerSearch::Callbacks{
                        .has_server = [client] { return !client->connected_server().empty(); },
                        .found = std::bind_front(&client::Client::suggest_servers, client)});
  }
  if (options_.peer_search) {
    peer_search_.emplace(
        around.loop, *api_, *options_.peer_search,
        consul::ServerSearch::Callbacks{.has_server = [council] { return !council->is_searching(); },
                                        .found = std::bind_front(&peers::Council::suggest, council)});
  }
}

void LocalConsul::leave(Executor& executor, std::function<void()> done) {
  const auto pending = std::make_shared<std::function<void()>>(std::move(done));
  const std::function<void()> finish = [pending] {
    if (*pending) std::exchange(*pending, nullptr)();
  };
  leaving_ = executor.after(leave_time, [finish] {
    log::warn("consul: no answer within {}; some services may stay registered", format_duration(leave_time));
    finish();
  });
  const std::function<void()> await_tasks = [this, finish] {
    task_services_ ? task_services_->when_tidy(finish) : finish();
  };
  if (!own_services_) return await_tasks();
  own_services_->offer(own_id_, {}, {});
  own_services_->when_tidy(await_tasks);
}

void LocalConsul::on_changed(const Result<consul::Fingerprint>& found) {
  if (own_services_) own_services_->set_consul(found);
  if (!task_services_) return;
  task_services_->set_consul(found);
  describe(found);
}

void LocalConsul::describe(const Result<consul::Fingerprint>& found) {
  if (found) forgetting_ = {};
  StringMap attributes = found ? found->attributes : attributes_.known();
  if (attributes.empty()) return;
  attributes[consul_attribute::reachable] = found ? "true" : "false";
  attributes_.replace(*client_, attributes);
}

}  // namespace berth::agent
