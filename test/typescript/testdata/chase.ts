import { defineGame } from "@roomd/game";

const hunted = "hen";

export default defineGame({
  name: "chase",
  version: 1,
  kinds: [],
  hooks: () => ({}),
  pairing(tickets) {
    const [fox, prey] = ["fox", hunted].map((role) => tickets.find(({ properties }) => properties.role === role));
    return fox && prey ? [{ teams: [[fox.id], [prey.id]] }] : [];
  },
});
