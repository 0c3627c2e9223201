#include "client/catalog_cache.hpp"

#include <gmock/gmock.h>

#include "support/fake_executor.hpp"

namespace berth::client {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

class CatalogCaching : public ::testing::Test {
 protected:
  struct Query {
    std::string target;
    std::shared_ptr<Responder> responder;
  };

  void serve(const Request& request, const std::shared_ptr<Responder>& responder) {
    if (is_away) return responder->send({.status = 503});
    const std::string name(split(split(request.target, '?')[0], '/').back());
    queries[name] = {request.target, responder};
    responder->on_abandoned([this, name] { queries.erase(name); });
  }

  void answer(const std::string& name, size_t instances, int index = 7) {
    const std::vector<ServiceRegistration> listed(instances);
    queries.extract(name).mapped().responder->send(
        {200, {{"X-Nomad-Index", std::to_string(index)}}, to_json(listed)});
    executor.settle();
  }

  // Notes the number of instances, or -1 for a failure.
  void look_up(const std::string& name) {
    cache.find("default", name, [this](const Result<Registrations>& found) {
      outcomes.push_back(found ? static_cast<int>(found->size()) : -1);
    });
    executor.advance(1ms);
  }

  void learn(const std::string& name, size_t instances) {
    look_up(name);
    answer(name, instances);
  }

  std::vector<std::string> followed() const {
    std::vector<std::string> names;
    for (const auto& [name, query] : queries) {
      names.push_back(name);
    }
    return names;
  }

  testing::FakeExecutor executor;
  bool is_away = false;
  std::map<std::string, Query> queries;
  std::vector<int> outcomes;
  CatalogCache cache{executor,
                     std::bind_front(&CatalogCaching::serve, this),
                     {.services = 3, .instances = 10, .waiting_lookups = 4}};
};

TEST_F(CatalogCaching, AsksOnceAndThenFollowsChanges) {
  look_up("web");
  look_up("WEB");
  answer("web", 2);
  EXPECT_THAT(queries.at("web").target, HasSubstr("index=7"));
  answer("web", 3, 9);
  look_up("web");
  EXPECT_THAT(outcomes, ElementsAre(2, 2, 3));
}

TEST_F(CatalogCaching, KeepsWhatItKnewForAsLongAsTheServersAreAway) {
  learn("web", 2);
  is_away = true;
  executor.advance(25h);
  for (const char* name : {"a", "b", "c", "d", "web"}) {
    look_up(name);
  }
  EXPECT_THAT(outcomes, ElementsAre(2, -1, -1, -1, -1, 2));

  is_away = false;
  executor.advance(2s);
  EXPECT_THAT(queries.at("web").target, HasSubstr("index=0"));
  answer("web", 1, 3);
  look_up("web");
  EXPECT_EQ(outcomes.back(), 1);
}

TEST_F(CatalogCaching, FewLookupsWaitForASilentServerAndNotForLong) {
  for (const char* name : {"a", "a", "b", "c", "d", "a"}) {
    look_up(name);
  }
  EXPECT_THAT(outcomes, ElementsAre(-1, -1));
  executor.advance(2s);
  EXPECT_THAT(outcomes, SizeIs(6));
  EXPECT_THAT(queries, SizeIs(0));
  learn("a", 1);
  EXPECT_EQ(outcomes.back(), 1);
}

TEST_F(CatalogCaching, WrongNamesPushOutNoService) {
  learn("db", 1);
  learn("web", 1);
  for (const char* name : {"x", "y", "z"}) {
    learn(name, 0);
  }
  EXPECT_THAT(followed(), ElementsAre("db", "web", "z"));
}

TEST_F(CatalogCaching, TheLeastRecentlyUsedMakesRoom) {
  learn("db", 4);
  learn("web", 4);
  look_up("db");
  learn("api", 4);
  EXPECT_THAT(followed(), ElementsAre("api", "db"));
}

TEST_F(CatalogCaching, StopsFollowingAWrongNameThatNobodyAsksAbout) {
  learn("typo", 0);
  for (int round = 0; round < 4; ++round) {
    executor.advance(20s);
    if (queries.contains("typo")) answer("typo", 0);
  }
  EXPECT_THAT(queries, SizeIs(0));
}

}  // namespace
}  // namespace berth::client
