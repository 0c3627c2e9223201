#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "consul/api.hpp"
#include "consul/registration.hpp"
#include "support/fake_executor.hpp"

namespace berth::consul {

// A Consul agent's services and checks. A call takes effect when it is made, and is answered `latency` later.
class FakeConsul {
 public:
  struct Service {
    std::string name;
    ServiceDetails details;
  };
  struct Check {
    std::string service_id;
    std::string status = "critical";
    std::string output;
  };

  explicit FakeConsul(Executor& executor) : executor_(executor) {}

  Api api(Credentials credentials = {});

  std::vector<std::string> names() const;
  // What has been written since the last call, as in "register web" and "check/deregister".
  std::vector<std::string> take_writes();

  std::map<std::string, Service> services;
  std::map<std::string, Check> checks;
  std::map<std::string, Response> canned;  // By target.
  std::set<std::string> forbidden_names;

  Duration latency = 1ms;
  Duration listing_latency = 1ms;
  bool is_down = false;
  bool loses_write_answers = false;

  Request last_request;
  int calls = 0;
  int open_calls = 0;
  int most_open_calls = 0;

 private:
  Result<Response> answer(const Request& request);
  Response register_service(const std::string& body);
  std::string list_services() const;

  Executor& executor_;
  std::vector<std::string> writes_;
};
BOOST_DESCRIBE_STRUCT(FakeConsul::Check, (), (service_id, status, output))

}  // namespace berth::consul
