cmake_minimum_required(VERSION 4.4)
project(consumer LANGUAGES CXX)

find_package(laglens REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE laglens::engine)
laglens_add_cuda_module(consumer)
