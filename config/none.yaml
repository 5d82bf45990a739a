# Sets nothing. A launch file needs some file where there is none to read.
/no_node:
  ros__parameters:
    nothing: true
