"""The browser page of `gems view`: an ordinary ROS client.

Viser draws the scene. The panel beside it is our own, in ``static``, because Viser's controls send
every keystroke, drop all but the last of the messages in any 50 ms, and freeze when the server goes.
"""
