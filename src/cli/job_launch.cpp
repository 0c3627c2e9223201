#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/local_files.hpp"
#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "model/dispatch.hpp"
#include "model/job_summary.hpp"

namespace berth::cli {
namespace {

Result<StringMap> read_meta(const Arguments& arguments) {
  StringMap meta;
  for (const std::string& pair : arguments.all("meta")) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos) return invalid("-meta takes key=value, not {}", quote(pair));
    meta[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return meta;
}

Result<DispatchRequest> read_request(const Session& session) {
  const Arguments& arguments = session.arguments();
  Result<StringMap> meta = read_meta(arguments);
  if (!meta) return meta.error();
  const auto priority = arguments.integer("priority");
  if (!priority) return priority.error();
  DispatchRequest request{.meta = *std::move(meta),
                          .id_prefix_template = arguments.text("id-prefix-template"),
                          .priority = static_cast<int>(std::min<int64_t>(priority->value_or(0), INT32_MAX))};
  if (arguments.positional().size() < 2) return request;
  Result<InputFile> payload = read_input(session.operand(1));
  if (!payload) return payload.error();
  request.payload.data = std::move(payload->bytes);
  return request;
}

// A parent's prefix matches all of its children too, so only parents are looked at.
Result<Fetched<Job>> find_parent(const Api& api, const std::string& prefix, std::string_view filter) {
  if (prefix.empty()) return find_job(api, prefix);
  if (api.current_namespace() != all_namespaces) {
    auto exact = api.fetch<Job>(Target("/v1/job") / prefix);
    // A token may be good for launching the job, and not for reading it.
    if (!exact && exact.error().kind == ErrorKind::forbidden) {
      Job named;
      named.id = prefix;
      named.namespace_ = api.current_namespace();
      return Fetched<Job>{std::move(named)};
    }
    if (exact || exact.error().kind != ErrorKind::not_found) return exact;
  }
  const auto parents =
      decode<std::vector<JobStub>>(api.get(Target("/v1/jobs").with("prefix", prefix).with("filter", filter)));
  if (!parents) return parents.error();
  if (parents->size() != 1) return find_job(api, prefix);
  return api.in_namespace(parents->front().namespace_).fetch<Job>(Target("/v1/job") / parents->front().id);
}

Result<int> dispatch_job(Session& session) {
  const Arguments& arguments = session.arguments();
  const Result<DispatchRequest> request = read_request(session);
  if (!request) return request.error();
  const auto parent =
      find_parent(session.api(), session.operand(0), "ParameterizedJob is not nil and Dispatched == false");
  if (!parent) return parent.error();

  const std::string id = parent->value.id.value_or("");
  const std::string token = arguments.text("idempotency-token");
  const Api api = session.api().in_namespace(parent->value.namespace_.value_or(""));
  const Result<Reply> answer =
      api.put((Target("/v1/job") / id / "dispatch").with("idempotency_token", token), to_json(*request));
  const auto reply = decode<DispatchReply>(answer);
  if (!reply) return reply.error().within("cannot dispatch job " + quote(id));

  // A dispatch that makes a periodic job has no evaluation either.
  if (reply->eval_id.empty() && !token.empty() && !parent->value.periodic) {
    session.output().warn("Nothing was started: this job was dispatched earlier with the same token.");
  }
  Pairs facts = {{"Dispatched Job ID", reply->dispatched_job_id}};
  if (!reply->eval_id.empty()) facts.emplace_back("Evaluation ID", session.view().id(reply->eval_id));
  session.output().say(key_values(facts));
  if (arguments.on("detach") || reply->eval_id.empty()) return exit_success;
  session.output().say("");
  return monitor_evaluation(session, api, reply->eval_id, Follow::evaluation);
}

Result<int> force(Session& session) {
  const auto parent = find_parent(session.api(), session.operand(0), "Periodic is not nil");
  if (!parent) return parent.error();
  const std::string id = parent->value.id.value_or("");
  const Api api = session.api().in_namespace(parent->value.namespace_.value_or(""));
  const auto reply = decode<DispatchReply>(api.put(Target("/v1/job") / id / "periodic" / "force", ""));
  if (!reply) return reply.error().within("cannot force a launch");
  if (!session.arguments().on("detach"))
    return monitor_evaluation(session, api, reply->eval_id, Follow::evaluation);
  session.output().say("Force periodic successful\nEvaluation ID: " + reply->eval_id);
  return exit_success;
}

Command dispatch_command() {
  return with_session(
      dispatch_job,
      {.name = "job dispatch",
       .operands = "<job> [payload file]",
       .min_operands = 1,
       .max_operands = 2,
       .summary = "Start a child of a parameterized job",
       .description =
           "Starts a copy of a parameterized job with its own meta and payload, prints its ID and follows "
           "its placement. The payload may have 16 KiB, and the file \"-\" is standard input.\n"
           "Exits with 0 if the child was placed or waits for its turn, 2 if it could not be placed, and 1 "
           "for any other failure.",
       .flags = {{"meta", "key=value",
                  "Give one of the job's meta_required or meta_optional. May be repeated."},
                 {"idempotency-token", "token", "Start nothing if a child with this token is still there."},
                 {"id-prefix-template", "text", "Put this into the child's ID, after \"dispatch-\"."},
                 {"priority", "number", "The child's priority, if it should differ from its parent's."},
                 {"detach", "", "Print the IDs and return, without following the evaluation."},
                 verbose_flag,
                 ui_flag},
       .examples = {"berth job dispatch -meta customer=42 report",
                    "berth job dispatch -idempotency-token=order-7 encode video.json"}});
}

Command force_command() {
  return with_session(
      force, {.name = "job periodic force",
              .operands = "<job>",
              .min_operands = 1,
              .max_operands = 1,
              .summary = "Launch a periodic job now",
              .description = "Launches a child now, and follows its placement. The schedule is left as "
                             "it is. prohibit_overlap does not hold the child back, but max_running does.",
              .flags = {detach_flag, verbose_flag},
              .examples = {"berth job periodic force backup"}});
}

}  // namespace

std::vector<Command> job_launch_commands() {
  return {dispatch_command(), force_command()};
}

}  // namespace berth::cli
