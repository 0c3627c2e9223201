#include "api/resource_routes.hpp"
#include "server/scheduler_config.hpp"

namespace berth::api {
namespace {

using server::Context;

void read_scheduler_config(const Context& context, const Call& call) {
  serve_read(context, call, {store::topic<SchedulerConfig>()}, [](const store::State& state) {
    const SchedulerConfig& config = server::scheduler_config(state);
    return answer_json(config.modify_index, [config](JsonWriter& out) {
      out.begin_object();
      write_json_member(out, "SchedulerConfig", config);
      write_json_member(out, "Index", config.modify_index);
      write_json_member(out, "KnownLeader", true);
      write_json_member(out, "LastContact", 0);
      out.end_object();
    });
  });
}

struct UpdateReply {
  bool updated = false;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(UpdateReply, (), (updated, index))

// The body is the whole configuration: what it leaves out is turned off.
void update(const Context& context, const Call& call) {
  if (call.request().body.empty()) return call.fail(invalid("the body must hold the whole configuration"));
  const Result<SchedulerConfig> config = call.body<SchedulerConfig>();
  const Result<int64_t> cas = call.integer("cas");
  if (!config || !cas) return call.fail(config ? cas.error() : config.error());
  const auto expected_index = call.has("cas") ? std::optional<uint64_t>(*cas) : std::nullopt;
  serve_write(context, call, [&](server::Edit& edit) -> Result<std::string> {
    const bool updated = server::set_scheduler_config(edit, *config, expected_index);
    return to_json(UpdateReply{updated, server::scheduler_config(edit.state()).modify_index});
  });
}

}  // namespace

Routes scheduler_routes(const Context& context) {
  return {
      {Verb::get, "/v1/operator/scheduler/configuration", "operator:read",
       with(context, read_scheduler_config)},
      {Verb::put, "/v1/operator/scheduler/configuration", "operator:write", with(context, update)},
  };
}

}  // namespace berth::api
