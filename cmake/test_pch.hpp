#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "product_pch.hpp"
