#include "fake_consul.hpp"

#include <algorithm>
#include <utility>

namespace berth::consul {
namespace {

struct Body {
  std::string id;
  std::string name;
  std::vector<CheckDefinition> checks;
};
BOOST_DESCRIBE_STRUCT(Body, (), (id, name, checks))

}  // namespace

Api FakeConsul::api(Credentials credentials) {
  const auto send = [this](const Request& request, std::function<void(Result<Response>)> done) {
    last_request = request;
    ++calls;
    most_open_calls = std::max(most_open_calls, ++open_calls);
    const bool is_write = request.method == "PUT";
    Result<Response> response = answer(request);
    if (is_write && loses_write_answers) response = failure("no answer within 5s");
    const auto timer = std::make_shared<Subscription>(executor_.after(
        is_write ? latency : listing_latency, [done = std::move(done), response] { done(response); }));
    return Subscription([this, timer] {
      --open_calls;
      *timer = {};
    });
  };
  return {send, "http://consul", std::move(credentials)};
}

std::vector<std::string> FakeConsul::names() const {
  std::vector<std::string> found;
  for (const auto& [id, service] : services) {
    found.push_back(service.name);
  }
  std::ranges::sort(found);
  return found;
}

std::vector<std::string> FakeConsul::take_writes() {
  return std::exchange(writes_, {});
}

Result<Response> FakeConsul::answer(const Request& request) {
  if (is_down) return failure("connection refused");
  const std::string& target = request.target;
  if (canned.contains(target)) return canned.at(target);
  const std::string id = *percent_decode(target.substr(target.rfind('/') + 1));
  if (target == "/v1/agent/services") return Response{.body = list_services()};
  if (target == "/v1/agent/checks") return Response{.body = to_json(checks)};
  if (target == "/v1/agent/service/register") return register_service(request.body);
  if (target.starts_with("/v1/agent/service/deregister/") && services.contains(id)) {
    writes_.push_back("deregister " + services.extract(id).mapped().name);
    std::erase_if(checks, [&](const auto& entry) { return entry.second.service_id == id; });
  } else if (target.starts_with("/v1/agent/check/deregister/") && checks.erase(id) > 0) {
    writes_.emplace_back("check/deregister");
  } else if (target.starts_with("/v1/agent/check/update/") && checks.contains(id)) {
    const Check update = *from_json<Check>(request.body);
    checks[id] = {checks[id].service_id, update.status, update.output};
    writes_.push_back("update " + update.status);
  } else {
    return Response{.status = 404};
  }
  return Response();
}

Response FakeConsul::register_service(const std::string& body) {
  const Body sent = *from_json<Body>(body);
  writes_.push_back("register " + sent.name);
  if (forbidden_names.contains(sent.name)) return {.status = 403, .body = "Permission denied\n"};
  ServiceDetails details = *from_json<ServiceDetails>(body);
  details.tagged_addresses.try_emplace("lan_ipv4", TaggedAddress{details.address, details.port});
  services[sent.id] = {sent.name, details};
  for (const CheckDefinition& check : sent.checks) {
    checks.try_emplace(check.check_id, Check{sent.id, check.status.empty() ? "critical" : check.status});
  }
  return {};
}

std::string FakeConsul::list_services() const {
  JsonWriter out;
  out.begin_object();
  for (const auto& [id, service] : services) {
    out.key(id);
    out.begin_object();
    write_json_member(out, "Service", service.name);
    write_json_fields(out, service.details);
    out.end_object();
  }
  out.end_object();
  return out.take();
}

}  // namespace berth::consul
