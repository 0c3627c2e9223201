#include "api/access/audit.hpp"

#include <algorithm>

#include "acl/caller.hpp"
#include "api/exchanges.hpp"
#include "base/glob.hpp"
#include "base/log.hpp"

namespace berth::api {

struct Audit::Entry {
  std::string id;
  Timestamp received_at;
  Call call;  // With no responder.
  bool is_identified = false;
  const Response* response = nullptr;
};

namespace {

constexpr size_t longest_audited_text = 512;

std::string_view audited_path(const Request& request) {
  return std::string_view(request.target).substr(0, request.target.find('?'));
}

bool leaves_out(const AuditFilter& filter, const Request& request, std::string_view stage) {
  const auto fits = [](const std::vector<std::string>& globs, std::string_view text) {
    return std::ranges::any_of(globs, [&](const std::string& glob) { return matches_glob(glob, text); });
  };
  return fits(filter.endpoints, audited_path(request)) && fits(filter.stages, stage) &&
         fits(filter.operations, request.method);
}

void write_audited(JsonWriter& out, std::string_view key, std::string_view text) {
  if (!text.empty()) write_json_member(out, key, text.substr(0, longest_audited_text));
}

std::string_view header_or_nothing(const Headers& headers, std::string_view name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

void write_audited_caller(JsonWriter& out, const acl::Caller& caller) {
  using enum acl::CallerKind;
  out.key("auth");
  out.begin_object();
  write_json_member(out, "type", caller.kind);
  const std::string_view key = caller.kind == workload ? "allocation_id"
                               : caller.kind == node   ? "node_id"
                                                       : "accessor_id";
  write_audited(out, key, caller.kind == anonymous ? "anonymous" : caller.id);
  write_audited(out, "name", caller.name);
  if (!caller.policies.empty()) write_json_member(out, "policies", caller.policies);
  out.end_object();
}

void write_audited_request(JsonWriter& out, const Call& call, const std::string& agent_address) {
  const Request& request = call.request();
  const Access& access = *call.access();
  // Someone may take a token's secret for its accessor.
  constexpr std::string_view token_path = "/v1/acl/token/";
  const bool may_show_secret = audited_path(request).starts_with(token_path) && !call.id().empty();
  out.key("request");
  out.begin_object();
  write_audited(out, "operation", request.method);
  write_audited(out, "endpoint", may_show_secret ? token_path : audited_path(request));
  write_audited(out, "object", access.object);
  out.key("namespace");
  out.begin_object();
  write_audited(out, "id", access.namespace_.empty() ? namespace_of(call) : access.namespace_);
  out.end_object();
  out.key("request_meta");
  out.begin_object();
  write_audited(out, "remote_address", request.peer);
  write_audited(out, "via_node", request.relayed ? request.node_id : "");
  write_audited(out, "user_agent", header_or_nothing(request.headers, "user-agent"));
  out.end_object();
  out.key("node_meta");
  out.begin_object();
  write_audited(out, "ip", agent_address);
  out.end_object();
  out.end_object();
}

void write_audited_response(JsonWriter& out, const Response& response) {
  out.key("response");
  out.begin_object();
  write_json_member(out, "status_code", response.status);
  if (const auto index = parse_integer(header_or_nothing(response.headers, "X-Nomad-Index")))
    write_json_member(out, "index", *index);
  // Other errors may quote the request's body.
  if (response.status == 403) write_audited(out, "error", response.body);
  out.end_object();
}

}  // namespace

Result<Audit::Completion> Audit::begin(const Call& call, bool is_identified) {
  // Nodes read all the time, for their templates and for DNS.
  if (call.request().speaks_for_node() && call.request().method == "GET") return Completion();
  Entry entry{random_.uuid(), executor_.wall_time(), call.through(nullptr, call.access()), is_identified};
  if (!record(entry) && settings_.is_enforced)
    return make_error(ErrorKind::unavailable, "the audit log cannot be written at {}, so nothing was done",
                      settings_.agent_address);
  return Completion([self = shared_from_this(), entry = std::move(entry)](const Response& response) mutable {
    entry.response = &response;
    std::ignore = self->record(entry);
  });
}

Status Audit::record(const Entry& entry) {
  const std::string_view stage = entry.response == nullptr ? "OperationReceived" : "OperationComplete";
  const auto is_left_out = [&](const AuditFilter& filter) {
    return leaves_out(filter, entry.call.request(), stage);
  };
  if (std::ranges::any_of(settings_.filters, is_left_out)) return {};

  JsonWriter out;
  out.begin_object();
  write_json_member(out, "created_at", executor_.wall_time());
  write_audited(out, "event_type", "audit");
  out.key("payload");
  out.begin_object();
  write_audited(out, "id", entry.id);
  write_audited(out, "stage", stage);
  write_audited(out, "type", "audit");
  write_json_member(out, "timestamp", entry.received_at);
  write_json_member(out, "version", 1);
  if (entry.is_identified && entry.call.caller() != nullptr) write_audited_caller(out, *entry.call.caller());
  write_audited_request(out, entry.call, settings_.agent_address);
  if (entry.response != nullptr) write_audited_response(out, *entry.response);
  out.end_object();
  out.end_object();

  Status written = settings_.write(out.take() + "\n");
  if (std::exchange(is_failing_, !written) != !written)
    written ? log::info("the audit log is being written again") : log::error("{}", written.error().message);
  return written;
}

}  // namespace berth::api
