# The HTTP routes of the unary calls. grpc-gateway and the OpenAPI file are generated from it.
type: google.api.Service
config_version: 3
http:
  rules:
    - {selector: roomd.v1.RoomService.CreateRoom, post: /v1/rooms, body: "*"}
    - {selector: roomd.v1.RoomService.ListRooms, get: /v1/rooms}
    - {selector: roomd.v1.RoomService.GetRoom, get: "/v1/rooms/{id}"}
    - {selector: roomd.v1.RoomService.CloseRoom, post: "/v1/rooms/{id}/close", body: "*"}
    - {selector: roomd.v1.RoomService.SendCommand, post: "/v1/rooms/{id}/commands", body: "*"}
    - {selector: roomd.v1.RoomService.GetSnapshot, get: "/v1/rooms/{id}/snapshot"}
    - {selector: roomd.v1.RoomService.ListActorRooms, get: /v1/actor-rooms}
    - {selector: roomd.v1.GuestService.SignInGuest, post: /v1/guests, body: "*"}
    - {selector: roomd.v1.OperatorService.ApplyRoomTypes, post: /v1/types, body: "*"}
    - {selector: roomd.v1.OperatorService.ListRoomTypes, get: /v1/types}
    - {selector: roomd.v1.OperatorService.ListHosts, get: /v1/hosts}
    - {selector: roomd.v1.OperatorService.DrainHost, post: "/v1/hosts/{name}/drain", body: "*"}
    - {selector: roomd.v1.OperatorService.GetDrain, get: "/v1/hosts/{name}/drain"}
    - {selector: roomd.v1.OperatorService.UndrainHost, delete: "/v1/hosts/{name}/drain"}
    - {selector: roomd.v1.OperatorService.ListMoves, get: /v1/moves}
    - {selector: roomd.v1.OperatorService.RetryRoom, post: "/v1/rooms/{id}/retry", body: "*"}
    - {selector: roomd.v1.OperatorService.ListBuilds, get: /v1/builds}
    - {selector: roomd.v1.OperatorService.Deploy, post: "/v1/builds/{build}/deploy", body: "*"}
    - {selector: roomd.v1.OperatorService.RemoveGame, delete: "/v1/games/{game}"}
    - {selector: roomd.v1.OperatorService.CreateToken, post: /v1/tokens, body: "*"}
    - {selector: roomd.v1.WebhookService.AddWebhook, post: /v1/webhooks, body: "*"}
    - {selector: roomd.v1.WebhookService.ListWebhooks, get: /v1/webhooks}
    - {selector: roomd.v1.WebhookService.RemoveWebhook, delete: "/v1/webhooks/{name}"}
    - {selector: roomd.v1.WebhookService.PauseWebhook, post: "/v1/webhooks/{name}/pause", body: "*"}
    - {selector: roomd.v1.WebhookService.ResumeWebhook, post: "/v1/webhooks/{name}/resume", body: "*"}
    - {selector: roomd.v1.WebhookService.SetWebhookUrl, post: "/v1/webhooks/{name}/url", body: "*"}
    - {selector: roomd.v1.WebhookService.RotateWebhookSecret, post: "/v1/webhooks/{name}/rotate", body: "*"}
    - {selector: roomd.v1.WebhookService.SkipWebhookEvent, post: "/v1/webhooks/{name}/skip", body: "*"}
    - {selector: roomd.v1.BackendService.AddBackend, post: /v1/backends, body: "*"}
    - {selector: roomd.v1.BackendService.ListBackends, get: /v1/backends}
    - {selector: roomd.v1.BackendService.RemoveBackend, delete: "/v1/backends/{name}"}
    - {selector: roomd.v1.BackendService.PauseBackend, post: "/v1/backends/{name}/pause", body: "*"}
    - {selector: roomd.v1.BackendService.ResumeBackend, post: "/v1/backends/{name}/resume", body: "*"}
    - {selector: roomd.v1.BackendService.SetBackendUrl, post: "/v1/backends/{name}/url", body: "*"}
    - {selector: roomd.v1.BackendService.RotateBackendSecret, post: "/v1/backends/{name}/rotate", body: "*"}
    - {selector: roomd.v1.StreamService.ListStreams, get: /v1/streams}
    - {selector: roomd.v1.StreamService.RaiseStreams, post: /v1/streams/raise, body: "*"}
