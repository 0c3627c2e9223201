#include "harness.hpp"
#include "model/job_diff.hpp"

namespace berth::server {
namespace {

struct History {
  std::vector<Job> versions;
  std::vector<JobDiff> diffs;
};
BOOST_DESCRIBE_STRUCT(History, (), (versions, diffs))

class Versions : public ServerTest {
 protected:
  // Version N has a count of N.
  void submit_up_to(int last) {
    for (int count = job("web") ? static_cast<int>(*job("web")->version) + 1 : 0; count <= last; ++count) {
      submit(job_file("web", count));
    }
  }

  History history(const std::string& query = "") {
    return *from_json<History>(call("GET /v1/job/web/versions" + query).body);
  }

  std::vector<uint64_t> numbers() {
    std::vector<uint64_t> found;
    for (const Job& version : history().versions) {
      found.push_back(*version.version);
    }
    return found;
  }

  std::vector<std::string> count_changes(const std::string& query) {
    std::vector<std::string> found;
    for (const JobDiff& diff : history(query).diffs) {
      const bool differs = diff.type != DiffType::none;
      const FieldDiff count = differs ? diff.task_groups.at(0).fields.at(0) : FieldDiff();
      found.push_back(count.old + ">" + count.new_);
    }
    return found;
  }
};

TEST_F(Versions, EachDiffersFromItsPredecessorOrFromTheOneNamed) {
  submit_up_to(2);
  call("PUT /v1/job/web/versions/golden/tag", R"({"Version":1})");
  EXPECT_THAT(count_changes(""), IsEmpty());
  EXPECT_THAT(count_changes("?diffs=true"), ElementsAre("1>2", "0>1"));
  EXPECT_THAT(count_changes("?diffs=true&diff_version=0"), ElementsAre("0>2", "0>1", ">"));
  EXPECT_THAT(count_changes("?diffs=true&diff_tag=golden"), ElementsAre("1>2", ">", "1>0"));
  EXPECT_EQ(call("GET /v1/job/web/versions?diffs=true&diff_tag=silver").status, 404);
  EXPECT_EQ(call("GET /v1/job/web/versions?diffs=true&diff_version=9").status, 404);
}

TEST_F(Versions, ATagIsNoNumber) {
  submit_up_to(1);
  EXPECT_THAT(call("PUT /v1/job/web/versions/0/tag", "{}").body, HasSubstr("a version's number"));
  EXPECT_EQ(call("PUT /v1/job/web/versions/1.0/tag", "{}").status, 200);
}

TEST_F(Versions, ATagOutlastsTheHistoryLimitAndCollection) {
  submit_up_to(1);
  EXPECT_THAT(call("PUT /v1/job/web/versions/golden/tag", R"({"Description":"good"})").body,
              HasSubstr("good"));
  submit_up_to(9);
  EXPECT_FALSE(job("web")->version_tag);
  call("DELETE /v1/job/web");
  call("PUT /v1/system/gc");
  restart();
  EXPECT_THAT(numbers(), ElementsAre(10, 9, 8, 7, 6, 5, 1));

  EXPECT_EQ(call("DELETE /v1/job/web/versions/golden/tag").status, 200);
  EXPECT_THAT(numbers(), SizeIs(6));
  call("PUT /v1/system/gc");
  EXPECT_EQ(job("web"), nullptr);
}

TEST_F(Versions, ANameIsOnOneVersionAtMost) {
  submit_up_to(1);
  EXPECT_EQ(call("PUT /v1/job/web/versions/golden/tag", R"({"Version":0})").status, 200);
  EXPECT_EQ(call("PUT /v1/job/web/versions/golden/tag", R"({"Version":0,"Description":"again"})").status,
            200);
  EXPECT_THAT(call("PUT /v1/job/web/versions/golden/tag").body, HasSubstr("already exists, on version 0"));
  EXPECT_EQ(call("PUT /v1/job/web/versions/other/tag", R"({"Version":7})").status, 404);
  EXPECT_EQ(call("PUT /v1/job/web/versions/" + std::string(129, 'x') + "/tag").status, 400);
  EXPECT_EQ(call("DELETE /v1/job/web/versions/other/tag").status, 404);
}

}  // namespace
}  // namespace berth::server
