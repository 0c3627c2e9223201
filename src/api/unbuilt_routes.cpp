#include <array>

#include "api/resource_routes.hpp"

namespace berth::api {
namespace {

struct Unbuilt {
  std::string_view pattern;
  std::string_view feature;
};

// Nomad's routes that lie beside ours. Without these, "web/dispatch" would be taken for a job's ID.
constexpr auto unbuilt = std::to_array<Unbuilt>({});

}  // namespace

Routes unbuilt_routes() {
  Routes routes;
  for (const auto& [pattern, feature] : unbuilt) {
    const auto refuse = [feature](const Call& call) {
      Response response = error_response(failure("Berth has no {} yet", feature));
      response.status = 501;
      call.responder()->send(std::move(response));
    };
    for (const Verb verb : {Verb::get, Verb::put, Verb::remove}) {
      routes.push_back({verb, pattern, "", refuse});
    }
  }
  return routes;
}

}  // namespace berth::api
