#include "harness.hpp"

namespace berth::server {
namespace {

using ::testing::Not;

class VariableTest : public ServerTest {
 protected:
  static constexpr const char* some_items = R"({"Items":{"k":"hunter2"}})";

  static Variable variable_in(const Response& response) { return *from_json<Variable>(response.body); }
  static std::string naming(const std::string& lock_id) { return R"({"Lock":{"ID":")" + lock_id + "\"}}"; }

  Variable read(const std::string& path) { return variable_in(call("GET /v1/var/" + path)); }
  std::string lock(const std::string& path) {
    return variable_in(
               call("PUT /v1/var/" + path + "?lock-acquire", R"({"Lock":{"TTL":"10s","LockDelay":"5s"}})"))
        .lock->id;
  }
};

TEST_F(VariableTest, CheckAndSetAnswersWithWhatIsInTheWay) {
  const Response absent = call("PUT /v1/var/a?cas=7", some_items);
  EXPECT_EQ(absent.status, 409);
  EXPECT_EQ(variable_in(absent).modify_index, 0U);
  const Variable first = variable_in(call("PUT /v1/var/a?cas=0", some_items));
  for (const char* line : {"PUT /v1/var/a?cas=0", "PUT /v1/var/a?cas=999", "DELETE /v1/var/a?cas=0"}) {
    const Response refused = call(line, R"({"Items":{"k":"other"}})");
    EXPECT_EQ(refused.status, 409) << line;
    EXPECT_EQ(variable_in(refused).items, first.items) << line;
  }
  const Variable second = variable_in(call(fmt::format("PUT /v1/var/a?cas={}", first.modify_index),
                                           R"({"Items":{"n":"1"},"CreateIndex":99})"));
  EXPECT_EQ(second.create_index, first.create_index);
  EXPECT_EQ(read("a").items, (StringMap{{"n", "1"}}));
  EXPECT_EQ(call(fmt::format("DELETE /v1/var/a?cas={}", second.modify_index)).status, 204);
  EXPECT_EQ(call("DELETE /v1/var/a").status, 204);
}

TEST_F(VariableTest, BadRequestsChangeNothingAndQuoteNoValue) {
  const uint64_t index = server->context().store.index();
  for (const std::string& path : {std::string(129, 'x'), std::string()}) {
    EXPECT_EQ(call("PUT /v1/var/" + path, some_items).status, 400);
  }
  for (const char* rest : {"a.b", "nomad", "nomad/jobsx", "nomad/job-templates/a/b", "a?namespace=*",
                           "a?cas=-1", "a?cas=0&lock-acquire", "a?lock-acquire&lock-renew"}) {
    EXPECT_EQ(call(std::string("PUT /v1/var/") + rest, some_items).status, 400) << rest;
  }
  for (const char* body : {"{}", R"({"Items":"hunter2"})", R"({"Items":{"k":hunter2}})", R"("hunter2")",
                           R"({"Items":{"k":"v"},"Lock":{"ID":"x"}})"}) {
    const Response refused = call("PUT /v1/var/a", body);
    EXPECT_EQ(refused.status, 400) << body;
    EXPECT_THAT(refused.body, Not(HasSubstr("hunter2")));
  }
  const auto sized = [](size_t bytes) {
    return to_json(Variable{.items = {{"k", std::string(bytes - 1, 'x')}}});
  };
  EXPECT_EQ(call("PUT /v1/var/a", sized(max_variable_bytes + 1)).status, 400);
  EXPECT_EQ(call("PUT /v1/var/a?lock-acquire", R"({"Lock":{"TTL":"9s"}})").status, 400);
  EXPECT_EQ(call("PUT /v1/var/a?lock-acquire", naming(std::string(129, 'x'))).status, 400);
  EXPECT_EQ(server->context().store.index(), index);
  EXPECT_EQ(call("PUT /v1/var/nomad/jobs/web", sized(max_variable_bytes)).status, 200);
}

TEST_F(VariableTest, AWriteWakesOnlyItsOwnReaders) {
  call("PUT /v1/var/first", some_items);
  const Response missing = call("GET /v1/var/app/db");
  ASSERT_EQ(missing.status, 404);
  const auto watch = [&](const std::string& target) {
    return begin("GET " + target + "index=" + missing.headers.at("X-Nomad-Index"));
  };
  const std::vector<Exchange> concerned = {watch("/v1/var/app/db?"), watch("/v1/vars?"),
                                           watch("/v1/vars?prefix=app/db&"),
                                           watch("/v1/vars?prefix=ap&namespace=*&")};
  const std::vector<Exchange> others = {watch("/v1/var/app?"), watch("/v1/var/app/db?namespace=x&"),
                                        watch("/v1/vars?prefix=app/dbx&"), watch("/v1/vars?namespace=x&")};
  const Variable written = variable_in(call("PUT /v1/var/app/db", some_items));
  for (const Exchange& exchange : concerned) {
    EXPECT_THAT(exchange->response.body, HasSubstr("app/db"));
  }
  for (const Exchange& exchange : others) {
    EXPECT_FALSE(exchange->ended);
    exchange->go_away();
  }
  const Exchange until_gone = begin(fmt::format("GET /v1/var/app/db?index={}", written.modify_index));
  call("DELETE /v1/var/app/db");
  EXPECT_EQ(until_gone->response.status, 404);
}

TEST_F(VariableTest, NeitherAListNorItsFilterSeesItems) {
  call("PUT /v1/var/a", some_items);
  EXPECT_THAT(call("GET /v1/vars?filter=Path+%3D%3D+a").body,
              ::testing::AllOf(HasSubstr(R"("Path":"a")"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(call("GET /v1/vars?filter=Items.k+%3D%3D+hunter2").body, Not(HasSubstr(R"("Path")")));
}

TEST_F(VariableTest, OnlyTheHolderOfALockChangesItsVariable) {
  call("PUT /v1/var/a", some_items);
  const std::string id = lock("a");
  EXPECT_THAT(read("a").items, SizeIs(1));
  for (const char* line : {"PUT /v1/var/a", "PUT /v1/var/a?lock-acquire", "DELETE /v1/var/a"}) {
    EXPECT_EQ(call(line, some_items).status, 409) << line;
  }
  EXPECT_EQ(call("PUT /v1/var/a?lock-renew", naming("other")).status, 409);
  EXPECT_EQ(call("PUT /v1/var/a?lock-release", naming("other")).status, 409);
  EXPECT_EQ(call("PUT /v1/var/b?lock-renew", naming(id)).status, 404);

  EXPECT_EQ(call("PUT /v1/var/a", to_json(Variable{.items = {{"n", "1"}}, .lock = VariableLock{id}})).status,
            200);
  EXPECT_EQ(read("a").lock->ttl.length, 10s);
  EXPECT_EQ(call("PUT /v1/var/a?lock-release", naming(id)).status, 200);
  EXPECT_EQ(read("a").items, (StringMap{{"n", "1"}}));
  EXPECT_NE(lock("a"), id);
}

TEST_F(VariableTest, ALockEndsOnlyAfterItsHolderHasBeenSilent) {
  const std::string id = lock("a");
  executor.advance(24s);
  EXPECT_EQ(call("PUT /v1/var/a?lock-renew", naming(id)).status, 200);
  executor.advance(24s);
  restart();
  executor.advance(24s);
  EXPECT_TRUE(read("a").lock.has_value());

  storage->fault = failure("the disk is full");
  executor.advance(5s);
  storage->fault.reset();
  executor.advance(30s);
  EXPECT_FALSE(read("a").lock.has_value());
  EXPECT_EQ(call("PUT /v1/var/a?lock-renew", naming(id)).status, 409);
}

TEST_F(VariableTest, OtherWritesThatFailDoNotProlongALock) {
  lock("a");
  executor.advance(20s);
  storage->fault = failure("the disk is full");
  EXPECT_EQ(call("PUT /v1/var/b", some_items).status, 500);
  storage->fault.reset();
  executor.advance(4s);
  EXPECT_TRUE(read("a").lock.has_value());
  executor.advance(2s);
  EXPECT_FALSE(read("a").lock.has_value());
}

}  // namespace
}  // namespace berth::server
