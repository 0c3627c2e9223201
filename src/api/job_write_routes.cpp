#include <unistd.h>

#include "api/resource_routes.hpp"
#include "jobspec/job_file.hpp"
#include "model/job_defaults.hpp"
#include "server/job_plans.hpp"
#include "server/jobs.hpp"
#include "server/launches/dependency_rules.hpp"
#include "server/namespaces.hpp"
#include "server/scheduler_config.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::Edit;

// A smaller body takes less time to read than to hand to another thread.
constexpr size_t largest_body_on_the_loop = size_t{16} << 10;

struct ParseRequest {
  std::string job_hcl;
  std::string variables;
  bool canonicalize = false;
  bool hcl_v1 = false;
  bool validate = false;  // Berth's own: also refuse an invalid job, with each fault at its line.
};
BOOST_DESCRIBE_STRUCT(ParseRequest, (), (job_hcl, variables, canonicalize, hcl_v1, validate))

// Each route reads its own few of these.
struct VersionRequest {
  uint64_t job_version = 0;
  std::optional<uint64_t> enforce_prior_version;
  bool stable = false;
};
BOOST_DESCRIBE_STRUCT(VersionRequest, (), (job_version, enforce_prior_version, stable))

struct PlanOptions {
  bool diff = false;
};
BOOST_DESCRIBE_STRUCT(PlanOptions, (), (diff))

struct EvalOptions {
  bool force_reschedule = false;
};
BOOST_DESCRIBE_STRUCT(EvalOptions, (), (force_reschedule))

struct EvaluateRequest {
  EvalOptions eval_options;
};
BOOST_DESCRIBE_STRUCT(EvaluateRequest, (), (eval_options))

// A job sent over HTTP may have random values, but none of the server's files.
class SealedEnvironment final : public hcl::Environment {
 public:
  Result<std::string> random_bytes(size_t count) override {
    std::string bytes(count, '\0');
    if (getentropy(bytes.data(), count) != 0) return failure("the system gave no random bytes");
    return bytes;
  }
};

Result<std::string> parse_job(std::string_view body, const server::Settings& settings) {
  Result<ParseRequest> request = from_json<ParseRequest>(body);
  if (!request) return request.error();
  if (request->job_hcl.empty()) return invalid("JobHCL is empty");
  SealedEnvironment environment;
  jobspec::JobFileOptions options{.hcl1 = request->hcl_v1, .environment = &environment};
  options.variables.files.push_back({"variables.hcl", std::move(request->variables)});
  jobspec::JobFile file = jobspec::parse_job_file("input.hcl", request->job_hcl, options);
  if (!file.job) return Error{ErrorKind::invalid, render(file.diagnostics)};
  if (request->validate) {
    JobRegisterRequest trial{.job = file.job};
    const Diagnostics faults = jobspec::locate_findings(file, server::prepare_job(trial, "", settings));
    if (has_errors(faults)) return Error{ErrorKind::invalid, render(faults)};
  }
  if (request->canonicalize) apply_defaults(*file.job);
  return to_json(*file.job);
}

void parse(const Context& context, const Call& call) {
  compute(
      context.executor,
      [request = call.shared_request(), settings = context.settings] {
        return parse_job(request->body, settings);
      },
      [call](Result<std::string> json) {
        json ? call.reply_json(std::move(*json)) : call.fail(json.error());
      });
}

struct PreparedJob {
  JobRegisterRequest request;
  JobFindings findings;
};

Result<PreparedJob> prepare(std::string_view body, const std::string& namespace_,
                            const server::Settings& settings) {
  Result<JobRegisterRequest> request = from_json<JobRegisterRequest>(body);
  if (!request) return request.error();
  if (!request->job) return invalid(R"(the body must hold the job under the key "Job")");
  JobFindings findings = server::prepare_job(*request, namespace_, settings);
  return PreparedJob{std::move(*request), std::move(findings)};
}

// Reads, defaults and validates the job in the body, and goes on with `next` on the executor.
void with_prepared_job(const Context& context, const Call& call,
                       void (*next)(const Context&, const Call&, PreparedJob)) {
  auto work = [request = call.shared_request(), namespace_ = call.text("namespace"),
               settings = context.settings] { return prepare(request->body, namespace_, settings); };
  auto done = [&context, call, next](Result<PreparedJob> prepared) {
    if (!prepared) return call.fail(prepared.error());
    call.note_object(prepared->request.job->id.value_or(""), *prepared->request.job->namespace_);
    next(context, call, std::move(*prepared));
  };
  if (call.request().body.size() <= largest_body_on_the_loop) return done(work());
  compute(context.executor, std::move(work), std::move(done));
}

Status check_prepared(const Call& call, const PreparedJob& prepared) {
  if (Status valid = refusal_of(prepared.findings); !valid) return valid;
  const std::string& id = *prepared.request.job->id;
  if (call.id().empty() || call.id() == id) return {};
  return invalid("the path names job {}, but the body {}", quote(call.id()), quote(id));
}

void register_prepared(const Context& context, const Call& call, PreparedJob prepared) {
  if (Status valid = check_prepared(call, prepared); !valid) return call.fail(valid.error());
  serve_write(context, call, [&prepared](Edit& edit) -> Result<std::string> {
    if (Status open = server::accepts_jobs(edit.state()); !open) return open.error();
    server::warn_of_cluster(edit.state(), *prepared.request.job, prepared.findings);
    Result<JobWriteReply> reply = server::register_job(edit, std::move(prepared.request));
    if (reply) reply->warnings = warnings_text(prepared.findings);
    return as_reply(reply);
  });
}

void plan_prepared(const Context& context, const Call& call, PreparedJob prepared) {
  if (Status valid = check_prepared(call, prepared); !valid) return call.fail(valid.error());
  const Result<PlanOptions> options = call.body<PlanOptions>();
  if (!options) return call.fail(options.error());
  serve_read(context, call, {},
             [&context, judged = call.through(nullptr, call.access()), prepared = std::move(prepared),
              diff = options->diff](const store::State&) {
               Result<JobPlanReply> reply =
                   server::plan_job(context, prepared.request, prepared.findings, diff);
               if (!reply) return refuse(context.store.index(), reply.error());
               std::erase_if(reply->annotations.preempted_allocs, [&](const AllocationStub& victim) {
                 return !judged.may("read-job", victim.namespace_);
               });
               return answer_with(context.store.index(), *std::move(reply));
             });
}

void validate_prepared(const Context& context, const Call& call, PreparedJob prepared) {
  serve_read(context, call, {}, [prepared = std::move(prepared)](const store::State& state) {
    JobFindings findings = prepared.findings;
    server::warn_of_memory_max(state, *prepared.request.job, findings);
    // A job may well be checked before its namespace is made.
    if (Status admitted = server::namespace_admits(state, *prepared.request.job); !admitted) {
      const bool exists = state.find<Namespace>(*prepared.request.job->namespace_) != nullptr;
      findings.push_back(
          {exists ? Severity::error : Severity::warning, "namespace", admitted.error().message});
    }
    if (Status sound = server::check_dependencies(state, *prepared.request.job); !sound) {
      findings.push_back({Severity::error, "depends_on", sound.error().message});
    }
    const Status valid = refusal_of(findings);
    return answer_with(0, JobValidateReply{.validation_errors = messages_of(findings, Severity::error),
                                           .error = valid ? "" : valid.error().message,
                                           .warnings = warnings_text(findings)});
  });
}

void submit(const Context& context, const Call& call) {
  with_prepared_job(context, call, register_prepared);
}

void plan(const Context& context, const Call& call) {
  with_prepared_job(context, call, plan_prepared);
}

void validate(const Context& context, const Call& call) {
  with_prepared_job(context, call, validate_prepared);
}

void stop(const Context& context, const Call& call) {
  const Result<bool> purge = call.flag("purge");
  const Result<bool> no_shutdown_delay = call.flag("no_shutdown_delay");
  const Result<int64_t> priority = call.integer("eval_priority");
  if (!purge) return call.fail(purge.error());
  if (!no_shutdown_delay) return call.fail(no_shutdown_delay.error());
  if (!priority) return call.fail(priority.error());
  serve_write(context, call, [&](Edit& edit) -> Result<std::string> {
    // Stopping what is not there succeeds, so that a caller can safely try again.
    const Ref<Job> job = edit.state().find<Job>(job_key_of(call));
    if (!job) return to_json(JobWriteReply{});
    return as_reply(server::stop_job(edit, *job, {*purge, *no_shutdown_delay, *priority}));
  });
}

// For the routes that take a `Body` and act on a job that exists.
template <class Body, class Step>
void change_job(const Context& context, const Call& call, Step step) {
  serve_write(context, call, [&](Edit& edit) -> Result<std::string> {
    const Result<Body> body = call.body<Body>();
    if (!body) return body.error();
    const Ref<Job> job = edit.state().find<Job>(job_key_of(call));
    if (!job) return job_not_found(call);
    return as_reply(step(edit, *job, *body));
  });
}

void evaluate(const Context& context, const Call& call) {
  change_job<EvaluateRequest>(context, call, [](Edit& edit, const Job& job, const EvaluateRequest& request) {
    return server::evaluate_job(edit, job, request.eval_options.force_reschedule);
  });
}

void revert(const Context& context, const Call& call) {
  if (Status open = server::accepts_jobs(context.state()); !open) return call.fail(open.error());
  change_job<VersionRequest>(context, call, [](Edit& edit, const Job& job, const VersionRequest& request) {
    return server::revert_job(edit, job, request.job_version, request.enforce_prior_version);
  });
}

void set_stability(const Context& context, const Call& call) {
  change_job<VersionRequest>(context, call, [](Edit& edit, const Job& job, const VersionRequest& request) {
    return server::set_stability(edit, job, request.job_version, request.stable);
  });
}

}  // namespace

Routes job_write_routes(const Context& context) {
  return {
      {Verb::put, "/v1/jobs", "register-job", with(context, submit)},
      {Verb::put, "/v1/job/{id}", "register-job", with(context, submit)},
      {Verb::remove, "/v1/job/{id}", "deregister-job", with(context, stop)},
      {Verb::put, "/v1/job/{id}/plan", "plan-job", with(context, plan)},
      {Verb::put, "/v1/job/{id}/evaluate", "evaluate-job", with(context, evaluate)},
      {Verb::put, "/v1/job/{id}/revert", "revert-job", with(context, revert)},
      {Verb::put, "/v1/job/{id}/stable", "stable-job", with(context, set_stability)},
      {Verb::put, "/v1/jobs/parse", "parse-job|submit-job", with(context, parse)},
      {Verb::put, "/v1/validate/job", "read-job", with(context, validate)},
  };
}

}  // namespace berth::api
