#include "csi_grpc/messages.hpp"

#include <string>

#include <gtest/gtest.h>

#include "csi_grpc/plugin_text.hpp"

namespace berth::csi_grpc {
namespace {

// Protobuf's two encodings, so that the tests state the specification's numbers for themselves.
std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7)
    bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::string number(unsigned field, int64_t value) {
  return varint(field << 3) + varint(static_cast<uint64_t>(value));
}

std::string text(unsigned field, const std::string& content) {
  return varint(field << 3 | 2) + varint(content.size()) + content;
}

std::string pair(unsigned field, const std::string& key, const std::string& value) {
  return text(field, text(1, key) + text(2, value));
}

std::string feature(unsigned field, int value) {
  return text(1, text(field, number(1, value)));
}

template <class Request>
typename Request::Reply decoded(const std::string& bytes) {
  return std::get<typename Request::Reply>(decode_reply(Request{}, bytes).value());
}

const csi::Capability mounted{"file-system", "single-node-writer", "ext4", {"noatime"}};
const std::string mounted_bytes = text(2, text(1, "ext4") + text(2, "noatime")) + text(3, number(1, 1));
const csi::Capability block{"block-device", "single-node-multi-writer"};
const std::string block_bytes = text(1, "") + text(3, number(1, 7));
const StringMap secrets = {{"s", "1"}};
const StringMap context = {{"c", "2"}};
const StringMap extra = {{"p", "3"}};

void expect_request(const csi::Call& call, const std::string& service, const std::string& bytes) {
  SCOPED_TRACE(csi::rpc_of(call));
  EXPECT_EQ(method_of(call), fmt::format("/csi.v1.{}/{}", service, csi::rpc_of(call)));
  EXPECT_EQ(encode_request(call), bytes);
  const csi::Outcome<csi::Call> back = decode_request(method_of(call), bytes);
  ASSERT_TRUE(back);
  EXPECT_EQ(back->index(), call.index());
  EXPECT_EQ(encode_request(*back), bytes);
}

TEST(Messages, ControllerRequestsHaveTheNumbersOfTheSpecification) {
  const std::string volume = text(1, "v");
  const auto expect = [](const csi::Call& call, const std::string& bytes) {
    expect_request(call, "Controller", bytes);
  };
  expect(csi::CreateVolume{{"v"}, {5, 6}, {mounted}, extra, secrets, "snap", {}, {{{{context}}, {{extra}}}}},
         volume + text(2, number(1, 5) + number(2, 6)) + text(3, mounted_bytes) + pair(4, "p", "3") +
             pair(5, "s", "1") + text(6, text(1, text(1, "snap"))) +
             text(7, text(1, pair(1, "c", "2")) + text(2, pair(1, "p", "3"))));
  expect(csi::CreateVolume{.name = {"v"}, .clone_id = {"w"}, .topology = CsiTopologyRequest{}},
         volume + text(6, text(2, text(1, "w"))));
  expect(csi::DeleteVolume{{"v"}, secrets}, volume + pair(2, "s", "1"));
  expect(csi::ControllerPublishVolume{{"v"}, "n", block, true, secrets, context},
         volume + text(2, "n") + text(3, block_bytes) + number(4, 1) + pair(5, "s", "1") + pair(6, "c", "2"));
  expect(csi::ControllerUnpublishVolume{{"v"}, "n", secrets}, volume + text(2, "n") + pair(3, "s", "1"));
  expect(csi::ValidateVolumeCapabilities{{"v"}, context, {block}, extra, secrets},
         volume + pair(2, "c", "2") + text(3, block_bytes) + pair(4, "p", "3") + pair(5, "s", "1"));
  expect(csi::ListVolumes{3, "t"}, number(1, 3) + text(2, "t"));
  expect(csi::ControllerGetVolume{{"v"}}, volume);
  expect(csi::ControllerExpandVolume{{"v"}, {5}, secrets, block},
         volume + text(2, number(1, 5)) + pair(3, "s", "1") + text(4, block_bytes));
  expect(csi::CreateSnapshot{{"v"}, "n", secrets, extra},
         volume + text(2, "n") + pair(3, "s", "1") + pair(4, "p", "3"));
  expect(csi::DeleteSnapshot{"v", secrets}, volume + pair(2, "s", "1"));
  expect(csi::ListSnapshots{3, "t", {"v"}, "n", secrets},
         number(1, 3) + text(2, "t") + text(3, "v") + text(4, "n") + pair(5, "s", "1"));
  expect(csi::ControllerGetCapabilities{}, "");
}

TEST(Messages, OtherRequestsHaveTheNumbersOfTheSpecification) {
  const std::string volume = text(1, "v");
  expect_request(csi::GetPluginInfo{}, "Identity", "");
  expect_request(csi::GetPluginCapabilities{}, "Identity", "");
  expect_request(csi::NodeStageVolume{{"v"}, extra, "/s", mounted, secrets, context}, "Node",
                 volume + pair(2, "p", "3") + text(3, "/s") + text(4, mounted_bytes) + pair(5, "s", "1") +
                     pair(6, "c", "2"));
  expect_request(csi::NodeUnstageVolume{{"v"}, "/s"}, "Node", volume + text(2, "/s"));
  expect_request(csi::NodePublishVolume{{"v"}, extra, "/s", "/t", block, true, secrets, context}, "Node",
                 volume + pair(2, "p", "3") + text(3, "/s") + text(4, "/t") + text(5, block_bytes) +
                     number(6, 1) + pair(7, "s", "1") + pair(8, "c", "2"));
  expect_request(csi::NodeUnpublishVolume{{"v"}, "/t"}, "Node", volume + text(2, "/t"));
  expect_request(csi::NodeGetVolumeStats{{"v"}, "/t", "/s"}, "Node", volume + text(2, "/t") + text(3, "/s"));
  expect_request(csi::NodeExpandVolume{{"v"}, "/t", {5}, "/s", block, secrets}, "Node",
                 volume + text(2, "/t") + text(3, number(1, 5)) + text(4, "/s") + text(5, block_bytes) +
                     pair(6, "s", "1"));
}

TEST(Messages, WhatCannotBeReadIsRefused) {
  EXPECT_EQ(decode_request("/csi.v1.Controller/GetCapacity", "").failure().code, csi::Code::unimplemented);
  EXPECT_EQ(decode_request("/csi.v1.Identity/Probe", "\x0a\x05").failure().code, csi::Code::invalid_argument);
  EXPECT_FALSE(decode_reply(csi::Probe{}, "\x0a\x05"));
}

TEST(Messages, AProbeThatLeavesReadyUnsetIsReady) {
  EXPECT_TRUE(decoded<csi::Probe>("").ready);
  EXPECT_FALSE(decoded<csi::Probe>(text(1, "")).ready);
  EXPECT_TRUE(decoded<csi::Probe>(text(1, number(1, 1))).ready);
}

TEST(Messages, UnknownCapabilitiesAndFieldsAreSkipped) {
  const std::string unknown = feature(1, 0) + feature(1, 99) + feature(1, -1) + feature(9, 1) + text(77, "x");
  EXPECT_EQ(decoded<csi::ControllerGetCapabilities>(unknown + feature(1, 2) + feature(1, 13)),
            (CsiControllerInfo{.supports_attach_detach = true, .supports_single_node_multi_writer = true}));
  EXPECT_EQ(decoded<csi::NodeGetCapabilities>(unknown + feature(1, 1) + feature(1, 6)),
            (CsiNodeInfo{.requires_node_stage_volume = true, .supports_mount_group = true}));
  const auto plugin = decoded<csi::GetPluginCapabilities>(unknown + feature(1, 2) + feature(2, 2));
  EXPECT_FALSE(plugin.controller_service);
  EXPECT_TRUE(plugin.accessibility_constraints);
  EXPECT_EQ(plugin.expansion, CsiExpansion::offline);
}

TEST(Messages, AVolumeIsReadWithItsStatusAndInvalidTextIsMended) {
  const std::string volume =
      number(1, 9) + text(2, "v") + pair(3, "c", "\xff") + text(5, pair(1, "zone", "a"));
  const std::string status = text(1, "n1") + text(2, number(1, 1) + text(2, "degraded"));
  const auto page = decoded<csi::ListVolumes>(text(1, text(1, volume) + text(2, status)) + text(2, "next"));
  ASSERT_EQ(page.volumes.size(), 1);
  EXPECT_EQ(page.next_token, "next");
  EXPECT_EQ(page.volumes[0].id.text, "v");
  EXPECT_EQ(page.volumes[0].capacity_bytes, 9);
  EXPECT_EQ(page.volumes[0].context.at("c"), "\uFFFD");
  EXPECT_EQ(page.volumes[0].topologies.at(0).segments.at("zone"), "a");
  EXPECT_EQ(page.volumes[0].published_node_ids, StringList{"n1"});
  EXPECT_EQ(page.volumes[0].ailment, "degraded");
}

TEST(Messages, OnlyAPresentConfirmationConfirms) {
  EXPECT_FALSE(decoded<csi::ValidateVolumeCapabilities>(text(2, "no")).confirmed);
  const auto validation = decoded<csi::ValidateVolumeCapabilities>(text(1, text(2, mounted_bytes)));
  EXPECT_TRUE(validation.confirmed);
  EXPECT_EQ(validation.capabilities, std::vector{mounted});
}

TEST(Messages, ASnapshotsTimeMayBeOutOfRange) {
  const auto created = [](int64_t seconds) {
    return decoded<csi::CreateSnapshot>(text(1, text(4, number(1, seconds) + number(2, 5)))).created;
  };
  EXPECT_EQ(created(7), Timestamp(7s + 5ns));
  EXPECT_EQ(created(-62135596800), Timestamp());
  EXPECT_EQ(created(INT64_MAX), Timestamp());
}

TEST(Messages, UsageIsWorkedOutFromWhatIsAvailable) {
  const auto stats = decoded<csi::NodeGetVolumeStats>(text(1, number(1, 30) + number(2, 100) + number(4, 1)) +
                                                      text(1, number(2, 8) + number(3, 2) + number(4, 2)) +
                                                      text(1, number(2, 1) + number(4, 9)));
  EXPECT_EQ(stats.usage, (VolumeUsage{100, 70, 8, 2}));
}

TEST(PluginText, SecretsAndMountFlagsAreHidden) {
  const csi::NodeStageVolume call{
      .capability = {.mount_flags = {"ro", "user=bob,pass=swordfish"}},
      .secrets = {{"a", "abcdefg"}, {"b", "efghijk"}, {"c", "say \"x\"\n"}, {"d", ""}}};
  EXPECT_EQ(presentable("error from mount -o ro,user=bob: bob may not use xswordfishx", call),
            "error from mount -o [REDACTED],[REDACTED]: [REDACTED] may not use x[REDACTED]x");
  EXPECT_EQ(presentable("abcdefghijk", call), "[REDACTED]");
  EXPECT_EQ(presentable(R"(key "say \"x\"\n")", call), R"(key "[REDACTED]\n")");
}

}  // namespace
}  // namespace berth::csi_grpc
