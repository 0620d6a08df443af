# This directory is a separate buf workspace, because the Spark Connect protocol is not part of
# unskew's API.
version: v2
lint:
  use: [BASIC]
  # The package name spark.connect is defined by Spark, and does not match this directory.
  except: [PACKAGE_DIRECTORY_MATCH]
