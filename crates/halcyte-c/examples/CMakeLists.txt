cmake_minimum_required(VERSION 3.16)
project(examples C)

find_package(Halcyte 0.1 REQUIRED)

add_executable(saxpy saxpy.c)
target_link_libraries(saxpy Halcyte::halcyte)

add_executable(triangle triangle.c)
target_link_libraries(triangle Halcyte::halcyte_static)
