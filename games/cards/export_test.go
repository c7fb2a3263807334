package cards

const Prize = prize

var HandID, Choose = handID, choose
