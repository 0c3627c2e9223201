#include "protocol/channel.hpp"

#include <gtest/gtest.h>

#include "model/job_defaults.hpp"
#include "support/fake_executor.hpp"
#include "support/fake_link.hpp"
#include "support/recording_responder.hpp"

namespace berth::protocol {
namespace {

class ChannelTest : public ::testing::Test {
 protected:
  ChannelTest() {
    auto [near_link, far_link] = testing::make_link_pair(executor);
    wire = near_link.get();
    near.emplace(std::move(near_link),
                 Channel::Callbacks{.received = [](const Message&) {}, .closed = [](const Error&) {}});
    far.emplace(
        std::move(far_link),
        Channel::Callbacks{.received = [this](Message message) { received.push_back(std::move(message)); },
                           .requested =
                               [this](Request incoming, std::shared_ptr<Responder> responder) {
                                 request = std::move(incoming);
                                 answering = std::move(responder);
                               },
                           .closed = [this](const Error& why) { closed = why.message; }});
  }

  void call() {
    near->forward({"PUT", "/v1/x?y", {{"a", "b"}}, std::string("\0\n\xff", 3)}, caller);
    executor.settle();
  }

  testing::FakeExecutor executor;
  Link* wire = nullptr;
  std::vector<Message> received;
  std::string closed;
  Request request;
  std::shared_ptr<Responder> answering;
  std::shared_ptr<testing::RecordingResponder> caller = std::make_shared<testing::RecordingResponder>();
  std::optional<Channel> near;
  std::optional<Channel> far;
};

TEST_F(ChannelTest, AllocationsArriveSharingTheirJob) {
  Job job{.id = "web", .task_groups = {TaskGroup{.name = "app"}}, .job_modify_index = 7};
  apply_defaults(job);
  Allocation alloc{.namespace_ = "default", .job_id = "web", .task_group = "app"};
  alloc.allocated_resources = share(AllocatedResources{});
  link_job(alloc, share(job));
  near->send(Assignments{.index = 9, .allocations = {share(alloc), share(alloc)}});
  executor.settle();

  const auto& allocs = std::get<Assignments>(received.at(0)).allocations;
  EXPECT_EQ(*allocs.at(0)->job, job);
  EXPECT_EQ(allocs.at(0)->job, allocs.at(1)->job);
}

TEST_F(ChannelTest, ANewerPeersMessagesAndFieldsAreIgnored) {
  wire->send("lease\n{\"Epoch\":1}\n");
  wire->send("heartbeat\n{\"Sequence\":4,\"Vouchers\":[]}\n");
  executor.settle();
  ASSERT_EQ(received.size(), 1U);
  EXPECT_EQ(std::get<Heartbeat>(received[0]).sequence, 4U);
  EXPECT_EQ(closed, "");
}

TEST_F(ChannelTest, NonsenseClosesTheChannel) {
  wire->send("assignments\n{\"Allocations\":[null]}\n[]");
  wire->send("heartbeat\n{}\n");
  executor.settle();
  EXPECT_TRUE(received.empty());
  EXPECT_EQ(closed, "bad assignments message: an allocation came without its job, group or resources");
}

TEST_F(ChannelTest, ARequestAndItsAnswerKeepEveryByte) {
  call();
  EXPECT_EQ(request.target, "/v1/x?y");
  EXPECT_EQ(request.body, std::string("\0\n\xff", 3));
  answering->send({403, {{"X", "y"}}, request.body});
  executor.settle();
  EXPECT_EQ(caller->response.status, 403);
  EXPECT_EQ(caller->response.headers.at("X"), "y");
  EXPECT_EQ(caller->response.body, request.body);
}

TEST_F(ChannelTest, AStreamMovesOnlyAsFastAsItsReader) {
  call();
  bool may_go_on = false;
  answering->begin({});
  answering->write("one", [&] { may_go_on = true; });
  executor.settle();
  EXPECT_EQ(caller->response.body, "one");
  EXPECT_FALSE(may_go_on);
  caller->take_more();
  executor.settle();
  EXPECT_TRUE(may_go_on);
}

TEST_F(ChannelTest, ACallerThatLeavesIsNoticedAtTheFarEnd) {
  call();
  bool abandoned = false;
  answering->on_abandoned([&] { abandoned = true; });
  caller->go_away();
  executor.settle();
  EXPECT_TRUE(abandoned);
}

TEST_F(ChannelTest, ABrokenLinkFailsACall) {
  call();
  far.reset();
  executor.settle();
  EXPECT_EQ(caller->response.status, 503);
}

TEST_F(ChannelTest, ABrokenLinkNeverEndsAStreamAsIfItWereWhole) {
  call();
  answering->begin({});
  far.reset();
  executor.settle();
  EXPECT_TRUE(caller->aborted);
  EXPECT_FALSE(caller->ended);
}

TEST_F(ChannelTest, ACallersBytesMoveOnlyWhenAskedFor) {
  call();
  answering->begin({.status = 101});
  executor.settle();
  EXPECT_FALSE(caller->give("early"));

  std::string heard;
  answering->read([&](const std::string& piece) { heard += piece; });
  executor.settle();
  EXPECT_TRUE(caller->give(std::string("a\n\0", 3)));
  executor.settle();
  EXPECT_EQ(heard, std::string("a\n\0", 3));
  EXPECT_FALSE(caller->give("more"));
}

}  // namespace
}  // namespace berth::protocol
