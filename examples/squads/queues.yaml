name: squads
type: squads
teams: 2
team_size: 2
guests: true
