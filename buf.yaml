version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD, COMMENTS]
  - path: internal
    lint:
      use: [BASIC, COMMENT_MESSAGE, COMMENT_ENUM, COMMENT_RPC]
      except: [PACKAGE_DIRECTORY_MATCH]
